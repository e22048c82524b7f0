//! State spaces, addresses and their bounds.

use std::sync::{Arc, Mutex};

use olivine_emulator::FindingKind::{Assertion, IllegalInstruction, Misaligned, OutOfBounds, Trap};
use olivine_emulator::{Config, Error, Launch, Machine, Order};

use crate::harness::*;

#[test]
fn every_thread_of_a_partial_warp_runs() {
    case(3, 45, "mul.lo.u32 %r0, %i, 3; RESULT;").gives(|i| 3 * i);
}

#[test]
fn many_blocks_are_spread_over_cores() {
    case(2000, 64, "mov.u32 %r0, %i; RESULT;")
        .adjusted(|launch| launch.cores = Some(4))
        .gives(|i| i);
}

#[test]
fn blocks_take_the_given_sms_in_turn() {
    case(7, 1, "mov.u32 %r0, %smid; RESULT;")
        .adjusted(|launch| launch.sms = &[40, 41, 9])
        .gives(|i| [40, 41, 9][i as usize % 3]);
}

#[test]
fn indices_have_three_dimensions() {
    let body = "mov.u32 %r1, %tid.y; mov.u32 %r2, %tid.z; mov.u32 %r3, %ctaid.y; mov.u32 %r4, %ctaid.z;
        mad.lo.u32 %r0, %r4, 3, %r3; mad.lo.u32 %r0, %r0, 2, %b; mad.lo.u32 %r0, %r0, 2, %r2;
        mad.lo.u32 %r0, %r0, 4, %r1; mad.lo.u32 %r0, %r0, 5, %t; mad.wide.u32 %mine, %r0, 4, %out; RESULT;";
    case(12, 40, body)
        .adjusted(|launch| (launch.grid, launch.block) = ([2, 3, 2], [5, 4, 2]))
        .gives(|i| i);
}

#[test]
fn one_generic_load_reaches_each_space() {
    let declarations = ".global .u32 g = 11; .const .u32 c[2] = {0, 22}; .shared .u32 s;";
    let body = ".local .align 4 .b8 l[4];
        st.local.u32 [l], 44; setp.eq.u32 %p0, %t, 0; @%p0 st.shared.u32 [s], 33; bar.sync 0;
        cvta.global.u64 %d0, g;
        setp.eq.u32 %p0, %t, 1; @%p0 cvta.const.u64 %d0, c+4;
        setp.eq.u32 %p0, %t, 2; @%p0 cvta.shared.u64 %d0, s;
        setp.eq.u32 %p0, %t, 3; @%p0 cvta.local.u64 %d0, l;
        ld.u32 %r0, [%d0];
        isspacep.shared %p1, %d0; @%p1 add.u32 %r0, %r0, 100;
        isspacep.local %p1, %d0; @%p1 add.u32 %r0, %r0, 200; RESULT;";
    case_with(declarations, 1, 4, body).gives(|i| [11, 22, 133, 244][i as usize]);
}

#[test]
fn narrow_loads_extend_by_their_type() {
    let body = ".local .align 16 .b8 l[16]; st.local.v4.u32 [l], {0x80FF, 2, 3, 4};
        ld.local.s8 %r1, [l+1]; ld.local.u8 %r2, [l]; ld.local.v2.u32 {%r3, _}, [l+8];
        add.u32 %r0, %r1, %r2; add.u32 %r0, %r0, %r3; RESULT;";
    case(1, 2, body).gives(|_| 255 - 128 + 3);
}

#[test]
fn initialisers_hold_addresses() {
    let declarations = ".global .u32 a[2] = {5, 6}; .global .u64 p = generic(a)+4;";
    case_with(
        declarations,
        1,
        1,
        "ld.global.u64 %d0, [p]; ld.u32 %r0, [%d0]; RESULT;",
    )
    .gives(|_| 6);
}

#[test]
fn parameters_can_be_indexed() {
    let body = "mov.u64 %d0, flags; ld.param.u64 %d1, [%d0]; setp.eq.u64 %p0, %d1, %flags; selp.u32 %r0, 1, 0, %p0; RESULT;";
    case(1, 1, body).gives(|_| 1);
}

#[test]
fn bad_accesses_are_found_with_or_without_checks() {
    let declarations = ".shared .align 4 .b8 first[16]; .shared .align 4 .b8 second[16]; .const .u32 c; .extern .shared .b8 more[];";
    for (body, kind, text) in [
        (
            "st.global.u32 [%mine+4], 1;",
            OutOfBounds,
            "offset 128 of a buffer of 128 bytes (parameter 0)",
        ),
        (
            "ld.global.u32 %r0, [%mine+-4];",
            OutOfBounds,
            "offset -4 of a buffer",
        ),
        (
            "ld.global.u32 %r0, [%out+2];",
            Misaligned,
            "misaligned read",
        ),
        (
            "ld.global.v2.u32 {%r0, %r1}, [%mine];",
            Misaligned,
            "thread (1, 0, 0)",
        ),
        ("ld.u32 %r0, [0];", OutOfBounds, "null"),
        (
            "mov.u32 %r1, second; st.shared.u32 [first+16], 1;",
            OutOfBounds,
            "offset 16 of the shared variable `first`",
        ),
        (
            "mov.u32 %r1, first; st.shared.u32 [second+-4], 1;",
            OutOfBounds,
            "offset -4 of the shared variable `second`",
        ),
        (
            "st.shared.u8 [more], 1;",
            OutOfBounds,
            "0 bytes of dynamic shared",
        ),
        (
            ".local .u32 l; st.local.u32 [l+4], 1;",
            OutOfBounds,
            "stack",
        ),
        (
            "cvta.const.u64 %d0, c; st.u32 [%d0], 1;",
            OutOfBounds,
            "read-only",
        ),
        (
            "cvta.shared.u64 %d0, first; st.global.u32 [%d0], 1;",
            OutOfBounds,
            "not in global memory",
        ),
        (
            ".local .u32 l; cvta.local.u64 %d0, l; atom.add.u32 %r0, [%d0], 1;",
            IllegalInstruction,
            "local memory",
        ),
        ("trap;", Trap, "trapped"),
    ] {
        let case = case_with(declarations, 1, 32, body);
        case.is_found(kind, text);
        assert_eq!(finding(case.run(false, None)).kind, kind);
    }
}

#[test]
fn host_memory_is_out_of_reach() {
    let secret = Box::new(7u32);
    case(1, 1, &format!("st.u32 [{}], 1;", &raw const *secret as u64))
        .is_found(OutOfBounds, "in no allocation");
    assert_eq!(*secret, 7);
}

#[test]
fn freed_memory_is_named() {
    let machine = Machine::new(Config::default());
    let (order, out) = (Order::default(), zeroed(&machine, 1));
    let kernel = case(1, 1, "st.global.u32 [%out], 1;")
        .kernel(&machine)
        .unwrap();
    let parameters = parameters(out, 0);
    let launch = Launch::new([1; 3], [1; 3], &parameters);
    machine.launch(&kernel, &launch, &order).unwrap();
    machine.free(out, &order).unwrap();
    assert!(
        finding(machine.launch(&kernel, &launch, &order))
            .summary
            .contains("use after free")
    );
    assert!(
        machine
            .free(out, &order)
            .unwrap_err()
            .to_string()
            .contains("freed before")
    );
}

#[test]
fn copies_match_the_hosts_at_any_offset() {
    let machine = Machine::new(Config::checked());
    let (order, mut model) = (
        Order::default(),
        (0..50_000u32)
            .map(|i| (i * 7 % 251) as u8)
            .collect::<Vec<_>>(),
    );
    let base = machine.allocate(model.len() as u64).unwrap();
    machine.write(base, &model, &order).unwrap();
    for (to, from, len) in [(3, 0, 40_000), (0, 5, 40_001), (49_999, 1, 1), (9, 9, 0)] {
        machine
            .copy(base + to as u64, base + from as u64, len as u64, &order)
            .unwrap();
        model.copy_within(from..from + len, to);
    }
    machine.fill(base + 1, &[1, 2, 3], 7000, &order).unwrap();
    model[1..21_001].copy_from_slice(&[1, 2, 3].repeat(7000));
    let mut bytes = vec![0; model.len()];
    machine.read(base, &mut bytes, &order).unwrap();
    assert!(bytes == model);
    assert!(matches!(
        machine.read(base + 1, &mut bytes, &order),
        Err(Error::InvalidAddress(_))
    ));
}

#[test]
fn memory_is_counted_and_comes_back() {
    let mut config = Config::default();
    config.memory_bytes = 1000;
    let machine = Machine::new(config);
    let loaded = machine.load(&module(".global .b8 g[600];", "")).unwrap();
    assert!(matches!(
        machine.allocate(500),
        Err(Error::OutOfMemory {
            requested: 500,
            free: 400
        })
    ));
    drop(loaded);
    assert_eq!(machine.free_bytes(), 1000);
}

const RUNTIME: &str = ".extern .func (.param .b64 r) malloc(.param .b64 n); .extern .func free(.param .b64 p);
    .extern .func (.param .b32 r) vprintf(.param .b64 f, .param .b64 a);
    .extern .func __assertfail(.param .b64 m, .param .b64 f, .param .b32 l, .param .b64 n, .param .b64 c);
    .global .b8 text[6] = {116, 61, 37, 100, 10, 0};";

#[test]
fn the_heap_is_bounded_and_checked() {
    let run = |rest| {
        case_with(
            RUNTIME,
            1,
            8,
            &format!("call (%d0), malloc, (8); st.u32 [%d0], %t; {rest}"),
        )
    };
    run("ld.u32 %r0, [%d0]; call free, (%d0); RESULT;").gives(|i| i);
    run("call (%d1), malloc, (0x7FFFFFFF); cvt.u32.u64 %r0, %d1; RESULT;").gives(|_| 0);
    run("st.u32 [%d0+8], 1;").is_found(OutOfBounds, "heap block of 8 bytes");
    run("call free, (%d0); ld.u32 %r0, [%d0];").is_found(OutOfBounds, "use after free");
    run("call free, (%d0); call free, (%d0);").is_found(OutOfBounds, "freed before");
    run("call free, (%out);").is_found(OutOfBounds, "cannot free");
}

#[test]
fn printing_goes_to_the_sink() {
    let printed = Arc::new(Mutex::new(String::new()));
    let (mut config, sink) = (Config::checked(), printed.clone());
    config.print = Arc::new(move |text| sink.lock().unwrap().push_str(text));
    let body = ".local .u32 l; st.local.u32 [l], %t; cvta.local.u64 %d0, l; call (%r0), vprintf, (text, %d0); RESULT;";
    assert_eq!(
        case_with(RUNTIME, 1, 2, body)
            .run_on(&Machine::new(config), None)
            .unwrap(),
        [1, 1]
    );
    assert_eq!(*printed.lock().unwrap(), "t=0\nt=1\n");
}

#[test]
fn a_failed_assertion_is_a_finding() {
    case_with(
        RUNTIME,
        1,
        1,
        "call __assertfail, (text, text, 12, text, 1);",
    )
    .is_found(Assertion, ":12, in");
}
