//! What atomics compute.

use olivine_emulator::FindingKind::Race;

use crate::harness::*;

/// What one operation leaves in a word that held `old`. It must also return `old`.
fn apply(operation: &str, old: u32, operands: &str) -> u32 {
    let body = format!(
        "st.global.u32 [%mine], {old}; atom.global.{operation} %r1, [%mine], {operands}; setp.ne.u32 %p0, %r1, {old}; @%p0 trap;"
    );
    case(1, 1, &body).run(true, None).unwrap()[0]
}

#[test]
fn integers() {
    let minus_two = -2i32 as u32;
    for (operation, old, operands, new) in [
        ("add.u32", u32::MAX, "3", 2),
        ("min.u32", minus_two, "3", 3),
        ("min.s32", minus_two, "3", minus_two),
        ("max.s32", minus_two, "-1", u32::MAX),
        ("max.u32", 4, "4", 4),
        ("and.b32", 6, "3", 2),
        ("or.b32", 6, "3", 7),
        ("xor.b32", 6, "3", 5),
        ("inc.u32", 4, "5", 5),
        ("inc.u32", 5, "5", 0),
        ("dec.u32", 0, "5", 5),
        ("dec.u32", 6, "5", 5),
        ("dec.u32", 5, "5", 4),
        ("exch.b32", 1, "9", 9),
        ("cas.b32", minus_two, "-2, 9", 9),
        ("cas.b32", 1, "2, 9", 1),
    ] {
        assert_eq!(
            apply(operation, old, operands),
            new,
            "{operation} of {old} and {operands}"
        );
    }
}

#[test]
fn floats() {
    assert_eq!(
        apply("add.f32", 1.5f32.to_bits(), "2.25"),
        3.75f32.to_bits()
    );
    assert_eq!(
        apply("add.f32", 1, "0f00000001"),
        0,
        "subnormals are flushed in global memory"
    );
    assert_eq!(
        apply("add.noftz.f16x2", 0x3C00_4000, "0x3C003C00"),
        0x4000_4200,
        "1 + 1 and 2 + 1"
    );
}

#[test]
fn no_update_is_lost_between_cores() {
    let case = case(
        400,
        64,
        "red.global.add.u32 [%out], 1; atom.global.max.u32 %r0, [%out+4], %i;",
    );
    case.adjusted(|launch| launch.cores = Some(4))
        .satisfies(|words| assert_eq!(words[..2], [25_600, 25_599]));
}

#[test]
fn a_swap_loop_may_start_with_a_weak_load() {
    let body = "add.u64 %d0, %out, 0; ld.u32 %r4, [%d0]; mov.u32 %r1, %r4;
        again: add.u32 %r2, %r1, 2; atom.global.cas.b32 %r3, [%out], %r1, %r2; setp.ne.u32 %p0, %r3, %r1; mov.u32 %r1, %r3; @%p0 bra again;";
    case(3, 64, body).satisfies(|words| assert_eq!(words[0], 384));
}

#[test]
fn an_atomic_on_a_byte_leaves_the_rest_of_its_word_alone() {
    let run = |atomic: &str, plain_byte: u32| {
        let body = format!(
            ".shared .align 4 .b8 bytes[3]; cvta.shared.u64 %d0, bytes+1; setp.eq.u32 %p0, %t, 0; @%p0 st.u8 [%d0], 0; bar.sync 0;
            and.b64 %d1, %d0, -4; {atomic}; @%p0 st.shared.u8 [bytes+{plain_byte}], 7;"
        );
        case(1, 64, &body)
    };
    for atomic in [
        "atom.or.b32 %r0, [%d1], 0x100",
        "atom.and.b32 %r0, [%d1], 0xFFFF00FF",
        "ld.u32 %r1, [%d1]; xor.b32 %r2, %r1, 0x100; atom.cas.b32 %r0, [%d1], %r1, %r2",
    ] {
        run(atomic, 2).gives(|_| 0);
        run(atomic, 1).is_found(Race, "offset");
    }
}
