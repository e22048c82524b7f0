use olivine_ptx::*;

use crate::{HEADER, kernel};

#[track_caller]
fn refuses(text: &str, line: u32, words: &str) {
    let error = parse(text).unwrap_err();
    assert!(
        error.line == line && error.message.contains(words),
        "{error}"
    );
}

#[test]
fn errors_name_the_place_and_the_cause() {
    let error = parse(&kernel("add.s32 a, b c;")).unwrap_err();
    assert_eq!(
        error.to_string(),
        "line 5, column 14: expected `,` or `;`, found `c`"
    );
    refuses("", 1, "`.version`");
    refuses("__global__ void k() {}", 1, "`.version`");
    refuses("#include <cuda.h>", 1, "preprocessor");
    refuses(".version 8.0\n.entry k() {}", 2, "`.target`");
    refuses(&kernel("/* open"), 5, "no closing `*/`");
    refuses(&kernel(".pragma \"open;"), 5, "no closing `\"`");
    refuses(&kernel("{"), 4, "never closed");
    refuses(&kernel("mov.u32 é, 1;"), 5, "unexpected character 'é'");
    refuses(&kernel("ret;\0ret;"), 5, "unexpected character '\\0'");
    refuses(&kernel("mov.u32 a, 1 / 0;"), 5, "divisor is 0");
    refuses(
        &kernel("mov.u64 a, 18446744073709551616;"),
        5,
        "fits 64 bits",
    );
    refuses(&kernel(".reg .b33 a;"), 5, "`.b33` is not a type");
    refuses(&kernel(".local .align 3 .b8 a;"), 5, "power of two");
    refuses(
        &format!("{HEADER}.global .u8 a[1] = {{1, 2}};"),
        4,
        "more values",
    );
    refuses(
        &format!("{}\n.entry k() {{}}", kernel("")),
        7,
        "already defined on line 4",
    );
}

#[test]
fn deep_nesting_is_refused_before_the_stack_runs_out() {
    for (before, piece) in [
        ("", "{"),
        ("op ", "{"),
        ("op ", "["),
        ("op ", "("),
        ("call ", "("),
        ("op ", "-"),
        ("op ", "1?"),
        ("op ", "1+("),
    ] {
        refuses(
            &kernel(&format!("{before}{}", piece.repeat(100_000))),
            5,
            "limit of 64 levels",
        );
    }
    refuses(
        &format!("{HEADER}.global .u8 a{};", "[1]".repeat(100_000)),
        4,
        "limit of 64 dimensions",
    );
    parse(&kernel(&format!(
        "{}{}",
        "{".repeat(limits::NESTING),
        "}".repeat(limits::NESTING)
    )))
    .unwrap();
}

#[test]
fn a_short_text_cannot_ask_for_much_memory() {
    refuses(&kernel(".reg .b32 %r<4000000000>;"), 5, "limit");
    refuses(
        &kernel(".local .b64 a[4294967296][4294967296];"),
        5,
        "limit",
    );
    refuses(&kernel(".local .b8 a[-1];"), 5, "limit");
    refuses(&kernel("t: .branchtargets a<4000000000>;"), 5, "limit");
    refuses(
        &kernel(&format!("op {};", "1,".repeat(limits::LIST_ITEMS + 1))),
        5,
        "limit",
    );
    refuses(
        &kernel(&";".repeat(limits::NODES)),
        5,
        "statements and operands",
    );
    refuses(
        &kernel(&format!("op{};", ".x".repeat(65))),
        5,
        "64 modifiers",
    );
    refuses(&" ".repeat(limits::TEXT_BYTES + 1), 1, "limit is 128 MiB");
}
