//! Reads the bytes that `format_args!` compiles its string to, as `core::fmt::Arguments` describes them.

/// How a placeholder asks for its value to be laid out.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Options {
    /// Any of `<`, `^`, `>`, `+`, `#`, `0`, and `x` or `X` for `{:x?}`.
    pub flags: String,
    pub width: Option<u16>,
    pub precision: Option<u16>,
    /// `None` for a space.
    pub fill: Option<char>,
}

#[derive(Debug, PartialEq)]
pub(super) enum Piece {
    Text(String),
    /// The argument's index, and its options.
    Placeholder(u16, Options),
}

const LONG_TEXT: u8 = 0x80;
const PLACEHOLDER: u8 = 0xc0;

const HAS_FLAGS: u8 = 1;
const HAS_WIDTH: u8 = 1 << 1;
const HAS_PRECISION: u8 = 1 << 2;
const HAS_INDEX: u8 = 1 << 3;
const WIDTH_IS_ARGUMENT: u8 = 1 << 4;
const PRECISION_IS_ARGUMENT: u8 = 1 << 5;

const FILL_BITS: u32 = (1 << 21) - 1;
const FLAG_BITS: [(u32, char); 5] = [(21, '+'), (23, '#'), (24, '0'), (25, 'x'), (26, 'X')];
const PRECISION_IS_SET: u32 = 1 << 28;
const ALIGNMENT_SHIFT: u32 = 29;

/// `None` if the bytes are no template.
pub(super) fn parse(mut bytes: &[u8]) -> Option<Vec<Piece>> {
    let bytes = &mut bytes;
    let (mut pieces, mut next_index) = (Vec::new(), 0u16);
    loop {
        let len = match *bytes.split_off_first()? {
            0 => return Some(pieces),
            len @ 1..LONG_TEXT => len.into(),
            LONG_TEXT => u16::from_le_bytes(take(bytes)?),
            fields @ PLACEHOLDER.. => {
                let options = options(fields, bytes)?;
                let index = match fields & HAS_INDEX {
                    0 => next_index,
                    _ => u16::from_le_bytes(take(bytes)?),
                };
                pieces.push(Piece::Placeholder(index, options));
                next_index = index.checked_add(1)?;
                continue;
            }
            _ => return None,
        };
        let text = str::from_utf8(bytes.split_off(..usize::from(len))?).ok()?;
        pieces.push(Piece::Text(text.into()));
    }
}

/// A width or precision that is itself an argument is dropped: the value is shown without it.
fn options(fields: u8, bytes: &mut &[u8]) -> Option<Options> {
    let mut options = Options::default();
    if fields & HAS_FLAGS != 0 {
        let flags = u32::from_le_bytes(take(bytes)?);
        options.fill = char::from_u32(flags & FILL_BITS).filter(|&fill| fill != ' ');
        let alignment = ['<', '>', '^'].get((flags >> ALIGNMENT_SHIFT & 3) as usize);
        let set = FLAG_BITS.iter().filter(|(bit, _)| flags >> bit & 1 == 1);
        options.flags = alignment
            .into_iter()
            .chain(set.map(|(_, flag)| flag))
            .collect();
        // A precision of 0 has no field of its own.
        options.precision = (flags & PRECISION_IS_SET != 0).then_some(0);
    }
    if fields & HAS_WIDTH != 0 {
        options.width = Some(u16::from_le_bytes(take(bytes)?));
    }
    if fields & HAS_PRECISION != 0 {
        options.precision = Some(u16::from_le_bytes(take(bytes)?));
    }
    options.width = options.width.filter(|_| fields & WIDTH_IS_ARGUMENT == 0);
    options.precision = options
        .precision
        .filter(|_| fields & PRECISION_IS_ARGUMENT == 0);
    Some(options)
}

fn take<const N: usize>(bytes: &mut &[u8]) -> Option<[u8; N]> {
    bytes.split_off(..N)?.try_into().ok()
}

#[cfg(test)]
mod tests {
    use super::{Options, Piece, parse};

    #[test]
    fn reads_the_example_in_the_docs_of_core() {
        let expected = [
            Piece::Text("hello ".into()),
            Piece::Placeholder(0, Options::default()),
            Piece::Text("\n".into()),
        ];
        assert_eq!(parse(b"\x06hello \xc0\x01\n\x00").unwrap(), expected);
    }

    #[test]
    fn refuses_every_truncation() {
        let template = b"\x02ab\xcf\x2a\0\0\x38\x08\0\x02\0\x01\0\x80\x01\0c\0";
        assert_eq!(parse(template).unwrap().len(), 3);
        assert!((0..template.len()).all(|len| parse(&template[..len]).is_none()));
    }
}
