use olivine_ptx::*;

use crate::{HEADER, SAMPLE, kernel};

fn variable(name: &str) -> Variable {
    parse(SAMPLE)
        .unwrap()
        .variables
        .into_iter()
        .find(|variable| variable.name == name)
        .unwrap()
}

fn operand(text: &str) -> Operand {
    let module = parse(&kernel(&format!("op {text};"))).unwrap();
    module.functions[0].instructions().next().unwrap().operands[0].clone()
}

#[test]
fn reads_the_header_and_the_files() {
    let module = parse(SAMPLE).unwrap();
    assert_eq!(
        (module.version, module.sm(), module.address_size),
        ((8, 0), Some(90), 64)
    );
    assert_eq!(module.file(1), Some("C:\\kernels\\café.rs"));
    assert_eq!(module.file(2), Some("helper.cuh"));
    assert_eq!(
        parse(".version 8.0 .target sm_90a, debug").unwrap().sm(),
        Some(90)
    );
}

#[test]
fn a_definition_replaces_its_declaration() {
    let module = parse(SAMPLE).unwrap();
    let functions: Vec<_> = module
        .functions
        .iter()
        .map(|function| (function.name.as_str(), function.body.is_some()))
        .collect();
    assert_eq!(
        functions,
        [("vprintf", false), ("twice", true), ("everything", true)]
    );
}

#[test]
fn parameters_sit_at_multiples_of_their_alignment() {
    let [signature] = &signatures(SAMPLE).unwrap()[..] else {
        panic!("one kernel")
    };
    let layout: Vec<_> = signature
        .parameters
        .iter()
        .map(|p| (p.offset, p.size, p.align))
        .collect();
    // The `.align 1` after `.ptr` describes the pointee.
    assert_eq!(layout, [(0, 1, 1), (8, 8, 8), (16, 20, 16), (36, 4, 4)]);
    assert_eq!(signature.parameter_bytes(), 40);
    assert_eq!(signature.bounds.max_threads, Some([64, 2, 1]));
    assert_eq!(signature.bounds.min_blocks_per_sm, Some(3));
    assert_eq!(
        *signature,
        parse(SAMPLE)
            .unwrap()
            .entry("everything")
            .unwrap()
            .signature()
    );
}

#[test]
fn initializers_become_bytes() {
    let bytes = |name| variable(name).initializer.unwrap().bytes;
    assert_eq!(
        (bytes("table"), variable("table").size()),
        (vec![1, 0, 0xfe, 0xff, 3, 0], 12)
    );
    assert_eq!(
        bytes("scales"),
        [1f32, 0.5, -0.25].map(f32::to_le_bytes).concat()
    );
    assert_eq!(bytes("pair"), [16, 0, 0, 0, 1, 0, 0, 0]);
    assert!(variable("scales").is_managed);
    assert_eq!(
        (variable("dynamic").size(), variable("dynamic").alignment()),
        (0, 16)
    );
    let short_row = parse(&format!("{HEADER}.global .u8 a[2][3] = {{{{1}}, {{2}}}};")).unwrap();
    assert_eq!(
        short_row.variables[0].initializer.as_ref().unwrap().bytes,
        [1, 2]
    );
}

#[test]
fn an_outline_knows_the_length_that_an_initializer_gives() {
    let sizes = |module: Module| {
        module
            .variables
            .iter()
            .map(Variable::size)
            .collect::<Vec<_>>()
    };
    assert_eq!(sizes(outline(SAMPLE).unwrap()), [0, 12, 12, 8, 24, 3]);
}

#[test]
fn initializers_list_their_addresses() {
    let addresses = |name| -> Vec<_> {
        let addresses = variable(name).initializer.unwrap().addresses.into_iter();
        addresses
            .map(|a| (a.offset, a.size, a.symbol, a.generic, a.addend, a.shift))
            .collect()
    };
    assert_eq!(
        addresses("pointers"),
        [
            (0, 8, "table".into(), true, 4, 0),
            (8, 8, "twice".into(), false, 0, 0)
        ]
    );
    assert_eq!(
        addresses("packed"),
        [
            (1, 1, "scales".into(), true, 8, 0),
            (2, 1, "scales".into(), true, 8, 8)
        ]
    );
}

#[test]
fn instructions_keep_their_lines_and_operands() {
    let module = parse(SAMPLE).unwrap();
    let instructions: Vec<_> = module.entry("everything").unwrap().instructions().collect();
    let texts: Vec<_> = instructions.iter().map(ToString::to_string).collect();
    assert_eq!(
        texts[2..],
        [
            "setp.lt.and.s32 %p1|%p2, %r1, -3, !%p0;",
            "ld.global.L1::evict_last.v2.u32 {%r2, _}, [%rd1+-8];",
            "mov.u64 %rd2, table+2;",
            "@!%p1 brx.idx %r1, $L__table;",
            "mov.u64 %rd2, twice;",
            "st.param.b32 [argument], %r2;",
            "call (answer), %rd2, (argument), shape;",
            "ret;",
        ]
    );
    assert!(
        instructions[3]
            .modifiers()
            .eq(["global", "L1::evict_last", "v2", "u32"])
    );
    for instruction in instructions {
        assert!(
            SAMPLE
                .lines()
                .nth(instruction.line as usize - 1)
                .unwrap()
                .contains(&instruction.mnemonic)
        );
    }
}

#[test]
fn inlined_code_leads_back_to_its_calls() {
    let module = parse(SAMPLE).unwrap();
    let entry = module.entry("everything").unwrap();
    let stack = entry.inline_stack(entry.instructions().nth(2).unwrap().location);
    assert!(
        stack
            .map(|at| (at.file, at.line))
            .eq([(2, 30), (2, 20), (1, 10)])
    );
}

#[test]
fn a_range_of_branch_targets_is_spelled_out() {
    let module = parse(&kernel("t: .branchtargets a<2>, b;")).unwrap();
    let statement = &module.functions[0].body.as_ref().unwrap()[0];
    assert!(
        matches!(statement, Statement::BranchTargets { labels, .. } if *labels == ["a0", "a1", "b"])
    );
}

#[test]
fn constants_fold_as_the_specification_says() {
    for (text, value) in [
        ("017", 15),
        ("0b101", 5),
        ("0XfFU", 255),
        ("18446744073709551615", -1),
        ("-9223372036854775808", i64::MIN),
        ("(1 + 2) * 3 - 4 - 5", 0),
        ("-7 / 2", -3),
        ("-8 >> 1", -4),
        ("(.u64)-8 >> 62", 3),
        ("-1 < 1U", 0),
        ("1.5 < 2.0 ? WARP_SZ : 0", 32),
        ("1 | 2 & 6 ^ 8", 11),
    ] {
        assert_eq!(operand(text), Operand::Int(value), "{text}");
    }
    assert_eq!(operand("1.5e+1"), Operand::F64(15f64.to_bits()));
    assert_eq!(operand("0f7FC0000E"), Operand::F32(0x7fc0_000e));
}

#[test]
fn reads_opcodes_that_it_has_never_met() {
    for text in [
        "tex.2d.v4.f32.f32 {a, b, c, d}|p, [image, {x, y}];",
        "tcgen05.ld.sync.aligned.16x64b.x1.b32 {a}, [t];",
        "cp.async.bulk.tensor.1d.shared::cluster.global.mbarrier::complete_tx::bytes [a], [map, {x}], [b];",
        "vmad.s32.s32.u32 d, -a.h0, b.b1, c;",
        "call.uni f, (1, a);",
    ] {
        let module = parse(&kernel(text)).unwrap();
        assert_eq!(
            module.functions[0]
                .instructions()
                .next()
                .unwrap()
                .to_string(),
            text
        );
    }
}
