//! The split that `olivine tune` found, as a file that a program loads.

use std::collections::BTreeMap;
use std::fmt;
use std::io::Read;
use std::path::Path;
use std::str::FromStr;

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::{Device, Error, ErrorKind, Partition, Result, Share};

const FORMAT: u32 = 1;
const LARGEST_FILE: u64 = 1 << 20;

/// A split of one model of GPU into named partitions. `Display` gives the file's text.
///
/// ```no_run
/// # let device = olivine::Device::auto()?;
/// let partitions = olivine::PlanFile::load("plan.toml")?.apply(&device)?;
/// let stream = partitions["decode"].stream()?;
/// # Ok::<(), olivine::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PlanFile {
    device: String,
    device_sms: u32,
    goal: String,
    parts: Vec<Part>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Part {
    name: String,
    sms: u32,
    /// Whether it was asked for as the rest, which alone can take the SMs that fit no group.
    rest: bool,
}

impl PlanFile {
    /// Each part is a name, its SMs, and whether it is the rest of the device.
    #[doc(hidden)]
    pub fn new<'a>(
        device: &Device,
        goal: &str,
        parts: impl IntoIterator<Item = (&'a str, u32, bool)>,
    ) -> Self {
        Self {
            device: device.name().into(),
            device_sms: device.sm_count(),
            goal: goal.into(),
            parts: parts
                .into_iter()
                .map(|(name, sms, rest)| Part {
                    name: name.into(),
                    sms,
                    rest,
                })
                .collect(),
        }
    }

    /// Reads a plan.
    ///
    /// # Errors
    /// If the file cannot be read, is over 1 MiB, is not a plan, or is in a newer format.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let mut text = String::new();
        std::fs::File::open(path)
            .and_then(|file| file.take(LARGEST_FILE + 1).read_to_string(&mut text))
            .map_err(|error| {
                Error::new(
                    ErrorKind::Io,
                    format!("cannot read {}: {error}", path.display()),
                )
                .with_detail(error)
            })?;
        text.parse()
            .map_err(|error: Error| error.context(path.display()))
    }

    /// The name of the GPU that the plan was measured on.
    pub fn device_name(&self) -> &str {
        &self.device
    }

    /// Each partition's name and number of SMs.
    pub fn partitions(&self) -> impl Iterator<Item = (&str, u32)> {
        self.parts.iter().map(|part| (part.name.as_str(), part.sms))
    }

    /// Splits the device as planned, and returns the partitions by name.
    ///
    /// # Errors
    /// If the device is another model than the plan's, where the measurements would not hold, or
    /// cannot grant exactly the planned sizes. The emulator stands in for any model of its size.
    pub fn apply(&self, device: &Device) -> Result<BTreeMap<String, Partition>> {
        let unfit = |problem| {
            Error::new(
                ErrorKind::Partition,
                format!("{problem}; run `olivine tune` here"),
            )
        };
        if device.sm_count() != self.device_sms
            || !(device.is_emulated() || device.name() == self.device)
        {
            return Err(unfit(format!(
                "the plan is for {} with {} SMs, and this is {} with {}",
                self.device,
                self.device_sms,
                device.name(),
                device.sm_count(),
            )));
        }
        let shares: Vec<_> = self
            .parts
            .iter()
            .map(|part| {
                if part.rest {
                    Share::Rest
                } else {
                    Share::Sms(part.sms)
                }
            })
            .collect();
        (self.parts.iter().zip(device.partition(&shares)?))
            .map(|(part, partition)| match partition.sm_count() {
                sms if sms == part.sms => {
                    partition.set_name(&part.name);
                    Ok((part.name.clone(), partition))
                }
                sms => Err(unfit(format!(
                    "`{}` is planned with {} SMs, and would get {sms}",
                    part.name, part.sms
                ))),
            })
            .collect()
    }
}

/// A table of the file, from which each key is taken once. What is left over is a typo.
struct Fields<'a> {
    text: &'a str,
    offset: usize,
    table: DeTable<'a>,
}

fn invalid(text: &str, offset: usize, problem: impl fmt::Display) -> Error {
    let line = 1 + text
        .bytes()
        .take(offset)
        .filter(|byte| *byte == b'\n')
        .count();
    Error::invalid_input(format!("line {line}: {problem}"))
}

impl<'a> Fields<'a> {
    fn optional<T>(
        &mut self,
        key: &str,
        kind: &str,
        read: fn(DeValue<'a>) -> Option<T>,
    ) -> Result<Option<T>> {
        let Some(value) = self.table.remove(key) else {
            return Ok(None);
        };
        let offset = value.span().start;
        read(value.into_inner())
            .map(Some)
            .ok_or_else(|| invalid(self.text, offset, format!("`{key}` must be {kind}")))
    }

    fn required<T>(
        &mut self,
        key: &str,
        kind: &str,
        read: fn(DeValue<'a>) -> Option<T>,
    ) -> Result<T> {
        self.optional(key, kind, read)?
            .ok_or_else(|| invalid(self.text, self.offset, format!("`{key}` is missing")))
    }

    fn count(&mut self, key: &str) -> Result<u32> {
        self.required(key, "a whole number above 0", |value| {
            let integer = value.as_integer()?;
            u32::from_str_radix(integer.as_str(), integer.radix())
                .ok()
                .filter(|count| *count > 0)
        })
    }

    fn finish(self) -> Result<()> {
        match self.table.keys().next() {
            Some(key) => Err(invalid(
                self.text,
                key.span().start,
                format!("unknown key `{}`", key.get_ref()),
            )),
            None => Ok(()),
        }
    }
}

fn string(value: DeValue) -> Option<String> {
    value.as_str().map(String::from)
}

fn tables(value: DeValue<'_>) -> Option<Vec<(usize, DeTable<'_>)>> {
    let table = |item: &Spanned<_>| {
        Some((
            item.span().start,
            DeValue::as_table(item.get_ref())?.clone(),
        ))
    };
    value
        .as_array()
        .filter(|items| !items.is_empty())?
        .iter()
        .map(table)
        .collect()
}

impl FromStr for PlanFile {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        if text.len() as u64 > LARGEST_FILE {
            return Err(Error::invalid_input(
                "this is over 1 MiB, so it is not a plan",
            ));
        }
        let text = text.trim_start_matches('\u{feff}');
        let table = DeTable::parse(text).map_err(|error| {
            invalid(
                text,
                error.span().map_or(0, |span| span.start),
                error.message(),
            )
        })?;
        let mut top = Fields {
            text,
            offset: 0,
            table: table.into_inner(),
        };
        let format = top.count("format")?;
        if format != FORMAT {
            return Err(Error::invalid_input(format!(
                "the plan has format {format}, and this version of Olivine reads format {FORMAT}; \
                 upgrade Olivine, or run `olivine tune` again"
            )));
        }
        let mut plan = Self {
            device: top.required("device", "text", string)?,
            device_sms: top.count("device_sms")?,
            goal: top.optional("goal", "text", string)?.unwrap_or_default(),
            parts: Vec::new(),
        };
        for (offset, table) in
            top.required("partition", "one or more [[partition]] tables", tables)?
        {
            let mut fields = Fields {
                text,
                offset,
                table,
            };
            let part = Part {
                name: fields.required("name", "text", string)?,
                sms: fields.count("sms")?,
                rest: fields
                    .optional("rest", "true or false", |value| value.as_bool())?
                    .unwrap_or(false),
            };
            fields.finish()?;
            if plan.parts.iter().any(|earlier| earlier.name == part.name) {
                return Err(invalid(
                    text,
                    offset,
                    format!("two partitions are named `{}`", part.name),
                ));
            }
            plan.parts.push(part);
        }
        top.finish()?;
        Ok(plan)
    }
}

/// A TOML string.
struct Quoted<'a>(&'a str);

impl fmt::Display for Quoted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("\"")?;
        self.0.chars().try_for_each(|c| match c {
            '"' | '\\' => write!(f, "\\{c}"),
            _ if c.is_control() => write!(f, "\\u{:04X}", u32::from(c)),
            _ => write!(f, "{c}"),
        })?;
        f.write_str("\"")
    }
}

impl fmt::Display for PlanFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "# Written by `olivine tune`. Load it with `olivine::PlanFile::load`."
        )?;
        writeln!(f, "format = {FORMAT}")?;
        writeln!(f, "device = {}", Quoted(&self.device))?;
        writeln!(f, "device_sms = {}", self.device_sms)?;
        writeln!(f, "goal = {}", Quoted(&self.goal))?;
        for part in &self.parts {
            writeln!(
                f,
                "\n[[partition]]\nname = {}\nsms = {}",
                Quoted(&part.name),
                part.sms
            )?;
            if part.rest {
                writeln!(f, "rest = true")?;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    const PLAN: &str = "format = 1\ndevice = \"NVIDIA H100\"\ndevice_sms = 132\n\n\
        [[partition]]\nname = \"decode\"\nsms = 20\nrest = true\n\n\
        [[partition]]\nname = \"prefill\"\nsms = 112\n";

    fn applied(text: &str) -> Result<Vec<(String, u32)>> {
        let partitions = text.parse::<PlanFile>()?.apply(&Device::emulator()?)?;
        Ok(partitions
            .into_iter()
            .inspect(|(name, partition)| assert_eq!(partition.name(), *name))
            .map(|(name, partition)| (name, partition.sm_count()))
            .collect())
    }

    #[test]
    fn a_plan_gives_its_partitions_however_it_was_saved() {
        for text in [
            PLAN.into(),
            format!("\u{feff}{}", PLAN.replace('\n', "\r\n")),
        ] {
            assert_eq!(
                applied(&text).unwrap(),
                [("decode".into(), 20), ("prefill".into(), 112)]
            );
        }
    }

    #[test]
    fn a_bad_plan_says_what_is_wrong_and_where() {
        for (good, bad, problem) in [
            ("format = 1", "format = 2", "has format 2"),
            ("rest = true", "rets = true", "line 8: unknown key `rets`"),
            ("sms = 112", "sms = 0", "line 12: `sms` must be"),
            ("sms = 112", "", "line 10: `sms` is missing"),
            ("sms = 112", "sms = = 3", "line 12"),
            ("prefill", "decode", "two partitions are named `decode`"),
            ("device_sms = 132", "device_sms = 108", "with 108 SMs"),
            (
                "sms = 112",
                "sms = 104",
                "planned with 20 SMs, and would get 28",
            ),
        ] {
            let error = applied(&PLAN.replace(good, bad)).unwrap_err().to_string();
            assert!(error.contains(problem), "{bad}: {error}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn any_plan_reads_back(device in ".*", goal in ".*", name in "(?s).*", sms in 1u32.., rest: bool) {
            let plan = PlanFile { device, device_sms: 132, goal, parts: vec![Part { name, sms, rest }] };
            prop_assert_eq!(plan.to_string().parse::<PlanFile>().unwrap(), plan);
        }
    }
}
