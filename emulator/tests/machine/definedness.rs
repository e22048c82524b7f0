//! Uninitialised values: which uses are faults, and which are not.

use olivine_emulator::FindingKind::Uninitialised;

use crate::harness::*;

/// `%r1` is uninitialised, and `%r2` has only its low byte written, as 5.
fn with_junk(rest: &str) -> Case {
    let start = ".shared .align 8 .b8 junk[8]; st.shared.u8 [junk+4], 5; ld.shared.v2.u32 {%r1, %r2}, [junk];";
    case(1, 1, &format!("{start} {rest}; done:"))
}

#[test]
fn junk_may_not_decide_anything() {
    for (rest, text) in [
        ("setp.eq.u32 %p0, %r1, 12345; @%p0 bra done", "branch"),
        ("setp.lt.s32 %p0, %r1, 5; @%p0 bra done", "branch"),
        (
            "setp.gt.f32 %p0, %r1, 0.0; @%p0 st.global.u32 [%out], 1",
            "branch",
        ),
        (
            "and.b32 %r3, %r1, 0x3C; cvt.u64.u32 %d0, %r3; add.u64 %d0, %d0, %flags; ld.global.u32 %r0, [%d0]",
            "address",
        ),
        (
            "st.global.u32 [%out], %r1",
            "offset 0 of the shared variable `junk`",
        ),
        ("add.f32 %r0, %r1, 1.0; RESULT", "result"),
        (
            "setp.eq.u32 %p0, %r1, 0; selp.u32 %r0, 1, 2, %p0; RESULT",
            "result",
        ),
        (
            "setp.eq.u32 %p0, %r1, 0; mov.u32 %r0, 1; @%p0 mov.u32 %r0, 2; RESULT",
            "result",
        ),
        (
            ".local .u32 l; st.local.u32 [l], %r1; ld.local.u32 %r0, [l]; RESULT",
            "result",
        ),
        (".local .u32 l; ld.local.u32 %r0, [l]; RESULT", "stack"),
        ("RESULT", "never written"),
        ("xor.b32 %r0, %r2, 77; RESULT", "result"),
        ("red.global.add.u32 [%out], %r1", "atomic"),
        ("red.shared.add.u32 [junk], 1", "atomic"),
        ("shfl.sync.idx.b32 %r0, %r1, 0, 31, 1; RESULT", "result"),
    ] {
        println!("{rest}");
        with_junk(rest).is_found(Uninitialised, text);
    }
}

#[test]
fn junk_that_is_masked_or_discarded_is_no_fault() {
    for rest in [
        "and.b32 %r0, %r2, 255",
        "shl.b32 %r0, %r2, 24; shr.u32 %r0, %r0, 24",
        "add.u32 %r0, %r2, 256; cvt.u32.u8 %r0, %r0",
        "prmt.b32 %r0, %r2, 0, 0x4440",
        "add.f32 %r3, %r1, 1.0; selp.u32 %r0, %r3, 5, 0",
        "setp.eq.u32 %p0, %r2, 6; @%p0 bra done; mov.u32 %r0, 5",
        "setp.eq.u32 %p0, %r1, 6; setp.eq.u32 %p1, %t, 1; and.pred %p0, %p0, %p1; @%p0 bra done; mov.u32 %r0, 5",
        "st.global.u32 [%out], %r1; mov.u32 %r0, 5",
    ] {
        println!("{rest}");
        with_junk(&format!("{rest}; RESULT")).gives(|_| 5);
    }
}

#[test]
fn padding_may_be_stored_with_its_value() {
    for rest in [
        "st.global.u32 [%flags], %r2",
        "st.global.v2.u32 [%flags], {7, %r1}",
        "st.global.u32 [%flags+4], %r1; st.global.u8 [%flags], 0",
    ] {
        with_junk(rest).gives(|_| 0);
    }
    let reread = "st.global.v2.u32 [%flags], {7, %r1}; ld.global.u32 %r3, [%flags+4]; setp.eq.u32 %p0, %r3, 0; @%p0 bra done";
    with_junk(reread).is_found(
        Uninitialised,
        "offset 4 of a buffer of 256 bytes (parameter 1)",
    );
}

#[test]
fn shared_memory_is_uninitialised_in_each_block() {
    let body = ".shared .u32 cell; setp.eq.u32 %p0, %b, 0; @%p0 st.shared.u32 [cell], 1; ld.shared.u32 %r0, [cell]; RESULT;";
    case(2, 1, body).is_found(Uninitialised, "block (1, 0, 0)");
}

#[test]
fn what_a_panicking_thread_leaves_undone_does_not_hide_the_panic() {
    let body = ".shared .u32 cell; setp.eq.u32 %p0, %t, 0; @%p0 exit; bar.sync 0; ld.shared.u32 %r0, [cell]; RESULT;";
    let mut case = case(1, 2, body);
    case.is_found(Uninitialised, "`cell`");
    case.ptx.insert_str(0, "// olivine-ptx format 1\n");
    case.run(true, None).unwrap();
}

#[test]
fn an_unwritten_tile_is_not_taken_for_padding() {
    for stores in [
        "st.global.v2.u32 [%flags], {7, %r1};",
        "st.global.u32 [%flags], 7; st.global.u32 [%flags+4], %r1;",
    ] {
        let read = |offset| {
            format!(
                ".shared .u32 tile[128]; st.shared.u32 [tile], 1; ld.shared.u32 %r1, [tile+{offset}]; {stores}"
            )
        };
        case(1, 1, &read(12)).gives(|_| 0);
        case(1, 1, &read(256)).is_found(Uninitialised, "offset 256 of the shared variable `tile`");
    }
}
