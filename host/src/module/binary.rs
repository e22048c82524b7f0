//! Telling whether a cubin or a fatbin is whole. The driver takes no length, and would read on.

const ELF_MAGIC: &[u8] = b"\x7fELF\x02\x01";
const FATBIN_MAGIC: &[u8] = &0xBA55_ED50u32.to_le_bytes();

/// Why `image` cannot be given to the driver.
pub(super) fn defect(image: &[u8]) -> Option<String> {
    let (kind, needed) = if image.starts_with(ELF_MAGIC) {
        ("cubin", elf_size(image))
    } else if image.starts_with(FATBIN_MAGIC) {
        ("fatbin", fatbin_size(image))
    } else {
        return Some("this is neither a cubin nor a fatbin; for PTX, use `load_ptx`".to_owned());
    };
    let len = image.len();
    match needed {
        Some(needed) if needed <= len as u64 => None,
        _ => Some(format!(
            "the {kind} is cut short: its headers reach past its {len} bytes"
        )),
    }
}

/// The little-endian number of `size` bytes at `offset`.
fn field(image: &[u8], offset: u64, size: usize) -> Option<u64> {
    let bytes = image.get(usize::try_from(offset).ok()?..)?.get(..size)?;
    Some(
        bytes
            .iter()
            .rev()
            .fold(0, |n, &byte| n << 8 | u64::from(byte)),
    )
}

fn fatbin_size(image: &[u8]) -> Option<u64> {
    field(image, 6, 2)?.checked_add(field(image, 8, 8)?)
}

/// The end of the two tables and of the last section, by the offsets of ELF64.
fn elf_size(image: &[u8]) -> Option<u64> {
    const NO_BITS: u64 = 8;
    /// NVIDIA's own types, of which some (shared and local memory) have a size but no bytes.
    const VENDOR_TYPES: u64 = 0x7000_0000;

    let (programs, sections) = (field(image, 32, 8)?, field(image, 40, 8)?);
    let (entry_size, count) = (field(image, 58, 2)?, field(image, 60, 2)?);
    let programs_end = programs.checked_add(field(image, 54, 2)? * field(image, 56, 2)?)?;
    let mut end = programs_end.max(sections.checked_add(entry_size * count)?);
    for header in (0..count).map(|index| sections + index * entry_size) {
        let entry = image.get(usize::try_from(header).ok()?..)?;
        let kind = field(entry, 4, 4)?;
        if kind != NO_BITS && kind < VENDOR_TYPES {
            end = end.max(field(entry, 24, 8)?.checked_add(field(entry, 32, 8)?)?);
        }
    }
    Some(end)
}
