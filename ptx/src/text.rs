//! Makes files as people save them acceptable to the CUDA driver, which takes plain ASCII alone.

use std::borrow::Cow;
use std::fmt::Write;

use crate::ParseError;

/// Drops a byte order mark and trailing NULs.
pub(crate) fn trim(text: &str) -> &str {
    let text = text.trim_start_matches('\u{feff}');
    let kept = text.trim_end_matches(|c: char| c == '\0' || c.is_ascii_whitespace());
    match text[kept.len()..].find('\0') {
        Some(nul) => &text[..kept.len() + nul],
        None => text,
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Within {
    Code,
    LineComment,
    BlockComment,
    String,
}

/// The same module without what the CUDA driver refuses or misreads. Lines keep their numbers.
///
/// A byte order mark and trailing NULs are dropped, and every line ends in `\n`. Characters outside
/// ASCII become `?` in comments and octal escapes in strings. Anywhere else they are errors, and
/// are left for the parser to report.
pub fn clean(text: &str) -> Cow<'_, str> {
    let text = trim(text);
    let is_plain = |c: u8| matches!(c, b' '..=b'~' | b'\n' | b'\t');
    if text.bytes().all(is_plain) {
        return Cow::Borrowed(text);
    }
    let mut cleaned = String::with_capacity(text.len());
    let mut within = Within::Code;
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        let mut pair = |second: char| {
            let found = chars.next_if_eq(&second).is_some();
            if found {
                cleaned.extend([c, second]);
            }
            found
        };
        match (within, c) {
            (Within::Code, '/') if pair('/') => within = Within::LineComment,
            (Within::Code, '/') if pair('*') => within = Within::BlockComment,
            (Within::BlockComment, '*') if pair('/') => within = Within::Code,
            (Within::String, '\\') if pair('"') || pair('\\') => {}
            (_, '\r' | '\n') => {
                if c == '\r' {
                    chars.next_if_eq(&'\n');
                }
                cleaned.push('\n');
                if within != Within::BlockComment {
                    within = Within::Code;
                }
            }
            (Within::Code, '"') => {
                cleaned.push(c);
                within = Within::String;
            }
            (Within::String, '"') => {
                cleaned.push(c);
                within = Within::Code;
            }
            _ if u8::try_from(c).is_ok_and(is_plain) => cleaned.push(c),
            (Within::Code, _) => cleaned.push(if is_blank(c) { ' ' } else { c }),
            (Within::LineComment | Within::BlockComment, _) => cleaned.push('?'),
            (Within::String, _) => {
                for byte in c.encode_utf8(&mut [0; 4]).bytes() {
                    let _ = write!(cleaned, "\\{byte:03o}");
                }
            }
        }
    }
    Cow::Owned(cleaned)
}

/// White space, with the kinds that come from web pages and from joining files.
pub(crate) fn is_blank(c: char) -> bool {
    c.is_whitespace() || c == '\u{feff}'
}

/// Reads a file's bytes as text: UTF-8, or UTF-16 with a byte order mark. Bytes of any other
/// encoding become U+FFFD, which does no harm in a comment.
///
/// # Errors
///
/// The bytes are a compiled binary, not text.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, ParseError> {
    let utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
        let units: Vec<u16> = bytes.as_chunks().0.iter().copied().map(unit).collect();
        Cow::Owned(String::from_utf16_lossy(&units))
    };
    let binary = |kind: &str| {
        let message =
            format!("this is {kind}, not PTX text; `cuobjdump -ptx` extracts any PTX in it");
        ParseError::at("", 0, 1, message)
    };
    match bytes {
        [0x7f, b'E', b'L', b'F', ..] => Err(binary("an ELF file such as a cubin")),
        [0x50, 0xed, 0x55, 0xba, ..] => Err(binary("a fat binary")),
        [0xff, 0xfe, rest @ ..] => Ok(utf16(rest, u16::from_le_bytes)),
        [0xfe, 0xff, rest @ ..] => Ok(utf16(rest, u16::from_be_bytes)),
        _ => Ok(String::from_utf8_lossy(bytes)),
    }
}
