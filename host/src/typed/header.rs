//! The line that the builder writes about each Rust kernel, in the PTX's leading comment.

const FORMAT_LINE: &str = "// olivine-ptx format 1";
const KERNEL_PREFIX: &str = "// olivine-kernel ";

/// `// olivine-kernel NAME signature=HEX identity=HEX access=DIGITS`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct KernelHeader {
    /// The hash of the kernel's safety and of its parameters' layouts.
    pub signature: u64,
    /// The hash of its name and generic arguments.
    pub identity: u64,
    /// Bit `n` is set if the kernel writes through PTX parameter `n`.
    written: u64,
}

impl KernelHeader {
    /// `None` for PTX that is not ours, or of a format that this version does not know.
    pub(crate) fn find(ptx: &str, kernel: &str) -> Option<Self> {
        let is_comment = |line: &&str| line.is_empty() || line.starts_with("//");
        let comments = ptx.lines().map(str::trim).take_while(is_comment);
        let fields = comments
            .skip_while(|line| *line != FORMAT_LINE)
            .find_map(|line| {
                line.strip_prefix(KERNEL_PREFIX)?
                    .strip_prefix(kernel)?
                    .strip_prefix(' ')
            })?;
        let field = |name| fields.split(' ').find_map(|field| field.strip_prefix(name));
        let hash = |name| u64::from_str_radix(field(name)?, 16).ok();
        let access = (0..u64::BITS).zip(field("access=")?.bytes());
        Some(Self {
            signature: hash("signature=")?,
            identity: hash("identity=")?,
            written: access
                .map(|(n, digit)| u64::from(matches!(digit, b'2' | b'3')) << n)
                .sum(),
        })
    }

    #[inline]
    pub(crate) fn writes(&self, parameter: usize) -> bool {
        parameter < u64::BITS as usize && self.written >> parameter & 1 == 1
    }
}

#[cfg(test)]
mod tests {
    use super::KernelHeader;

    const PTX: &str = "// olivine-ptx format 1
// olivine-kernel scale_all signature=01 identity=02 access=-
// olivine-kernel scale signature=0a identity=0b access=0102030 later=1
.version 7.8
// olivine-kernel late signature=01 identity=02 access=-";

    #[test]
    fn finds_a_kernel_by_its_whole_name() {
        let header = KernelHeader::find(PTX, "scale").unwrap();
        assert_eq!((header.signature, header.identity), (10, 11));
        assert_eq!(
            Vec::from_iter((0..100).filter(|&n| header.writes(n))),
            [3, 5]
        );
        assert_eq!(KernelHeader::find(PTX, "late"), None);
    }

    #[test]
    fn ignores_another_format() {
        assert_eq!(
            KernelHeader::find(&PTX.replace("format 1", "format 12"), "scale"),
            None
        );
    }
}
