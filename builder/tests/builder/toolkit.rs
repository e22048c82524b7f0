//! What only NVIDIA's assembler can judge. `Artifact::resources` fails if it refuses the PTX.

use olivine_build::Arch;

use crate::fixture::{Fixture, assert_has, kernel_source};

#[test]
#[ignore = "needs the CUDA toolkit"]
fn ptxas_accepts_every_symbol_with_line_info_for_each_target() {
    let fixture = Fixture::new(
        "mod größe { pub static TABELLE: [u32; 4] = [1, 2, 3, 5]; }
        #[inline(never)] fn apply<T, F: Fn(T) -> T>(value: T, function: F) -> T { function(function(value)) }
        #[kernel] pub unsafe fn add(x: *mut (u32, [f32; 2]), large: [u8; 5000]) {
            let closure = |(a, b): (u32, [f32; 2])| (größe::TABELLE[a as usize] + u32::from(large[4999]), b.map(|v| v * v));
            unsafe { *x = apply(*x, closure) }
        }",
    );
    let archs = [
        Arch::SM_75,
        Arch::SM_86,
        Arch::SM_90A,
        Arch::SM_100,
        Arch::SM_120,
    ];
    let resources = fixture
        .builder()
        .line_info(true)
        .archs(archs)
        .build()
        .unwrap()
        .resources()
        .unwrap();
    assert_eq!(
        Vec::from_iter(resources.iter().map(|kernel| kernel.arch)),
        archs
    );
    assert!(
        resources
            .iter()
            .all(|kernel| kernel.registers > Some(4) && kernel.spill_bytes == Some(0)),
        "{resources:?}"
    );
}

#[test]
#[ignore = "needs the CUDA toolkit"]
fn spills_are_reported() {
    let fixture = Fixture::new(
        "#[kernel(max_registers = 24)] pub unsafe fn crowded(x: *mut f32) {
            let held: [f32; 64] = core::array::from_fn(|i| unsafe { x.add(i).read_volatile() });
            for value in held { unsafe { x.write_volatile(value) } }
        }",
    );
    let kernel = &fixture.builder().build().unwrap().resources().unwrap()[0];
    assert!(
        kernel.registers == Some(24) && kernel.spill_bytes > Some(0),
        "{kernel:?}"
    );
}

#[test]
#[ignore = "needs the CUDA toolkit"]
fn a_kernel_may_have_a_name_that_inline_ptx_might_use() {
    let kernels = [
        "allocate",
        "arguments",
        "count",
        "format",
        "next_byte",
        "zero",
    ];
    let code =
        kernels.map(|name| format!("#[kernel] pub fn {name}(x: u32) {{ assert!(x > 1) }}\n"));
    let fixture = Fixture::new(&code.concat());
    let resources = fixture.builder().build().unwrap().resources().unwrap();
    assert!(
        resources.iter().all(|kernel| kernel.registers.is_some()),
        "{resources:?}"
    );

    fixture.write("src/lib.rs", kernel_source("#[kernel] pub fn param0() {}"));
    assert_has(
        &fixture.error(),
        &["`param0` cannot be the name of a kernel"],
    );
}
