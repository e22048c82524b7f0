use olivine_ptx::*;

use crate::SAMPLE;

/// The same module, on the same lines.
pub fn ways_to_save(text: &str) -> Vec<String> {
    vec![
        text.to_owned(),
        format!("\u{feff}{text}"),
        format!("{text}\0"),
        format!("{text}\0\n\0"),
        text.replace('\n', "\r\n"),
        text.replace('\n', "\r"),
        text.replace("    ", "\u{a0}\t"),
        text.replace("ret;", "ret; // \"возврат 戻る 🙂 \0"),
        text.replace("a comment", "ein Kommentar über // \""),
        text.replace("\\303\\251", "é"),
    ]
}

#[test]
fn every_way_to_save_reads_alike() {
    let expected = parse(SAMPLE).unwrap();
    for text in ways_to_save(SAMPLE) {
        let cleaned = clean(&text);
        assert!(
            cleaned.is_ascii() && !cleaned.contains(['\r', '\0']),
            "{cleaned}"
        );
        assert_eq!(parse(&text).unwrap(), expected);
        assert_eq!(parse(&cleaned).unwrap(), expected);
        assert_eq!(signatures(&text), signatures(SAMPLE));
    }
}

#[test]
fn decodes_other_encodings_and_names_binaries() {
    let units = || "\u{feff}".encode_utf16().chain(SAMPLE.encode_utf16());
    let little: Vec<u8> = units().flat_map(u16::to_le_bytes).collect();
    let big: Vec<u8> = units().flat_map(u16::to_be_bytes).collect();
    let latin = [SAMPLE.as_bytes(), b"// caf\xe9"].concat();
    for bytes in [little, big, latin] {
        assert_eq!(parse(&decode(&bytes).unwrap()), parse(SAMPLE));
    }
    assert!(
        decode(b"\x7fELF\x02\x01")
            .unwrap_err()
            .message
            .contains("cubin")
    );
}
