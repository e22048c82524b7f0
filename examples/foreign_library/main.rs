//! A library built by nvcc launches between two Rust kernels, on one partition, with no copy and
//! no wait. This is how a program moves to Rust one kernel at a time.
//!
//! It needs a GPU, and `nvcc` on the `PATH`.

use std::collections::BTreeSet;
use std::error::Error;
use std::ffi::{c_int, c_void};
use std::path::Path;
use std::process::Command;

use libloading::{Library, library_filename};
use olivine::Device;
use olivine_device::vector::F32x4;

const PTX: &str = include_str!(concat!(env!("OUT_DIR"), "/olivine_kernels.ptx"));
const VECTORS: usize = 1 << 18;

type Square = unsafe extern "C" fn(*mut c_void, *mut f32, usize, *mut u32) -> c_int;

/// A real project would do this in its build script, and link the result.
fn build_library(folder: &Path) -> Result<Library, Box<dyn Error>> {
    let (source, built) = (
        folder.join("library.cu"),
        folder.join(library_filename("square")),
    );
    std::fs::write(&source, include_str!("library.cu"))?;
    let mut nvcc = Command::new("nvcc");
    nvcc.args(["-shared", "-Xcompiler", "-fPIC", "-o"])
        .args([&built, &source]);
    if !nvcc
        .status()
        .map_err(|error| format!("cannot run nvcc: {error}"))?
        .success()
    {
        return Err("nvcc failed".into());
    }
    // SAFETY: it is the library above, whose initialisers only register its kernel.
    Ok(unsafe { Library::new(&built)? })
}

fn main() -> Result<(), Box<dyn Error>> {
    let device = Device::try_default()?;
    let folder = tempfile::tempdir()?;
    let library = build_library(folder.path())?;
    // SAFETY: this is the function's type.
    let square: Square = *unsafe { library.get("library_square")? };
    let saxpy = device
        .load_ptx_text(PTX)?
        .kernel(olivine_kernels::saxpy4())?;

    let stream = device.partition(&[16])?[0].stream()?;
    let input: Vec<_> = (0..VECTORS).map(|i| F32x4([(i % 100) as f32; 4])).collect();
    let (x, mut y) = (
        stream.htod_copy(&input)?,
        stream.alloc_zeros::<F32x4>(VECTORS)?,
    );
    let mut sm_ids = stream.alloc::<u32>(4 * VECTORS / 256)?;

    saxpy.launch(&stream, saxpy.for_len(VECTORS), (2.0, &x, &mut y))?;
    let status = stream.lend((&mut y, &mut sm_ids), |stream, (y, sm_ids)| {
        // SAFETY: `y` is that many floats, and `sm_ids` has room for each block.
        unsafe { square(stream, y.cast(), 4 * VECTORS, sm_ids) }
    })?;
    assert_eq!(status, 0, "the library's launch failed");
    saxpy.launch(&stream, saxpy.for_len(VECTORS), (1.0, &x, &mut y))?;

    for (F32x4([x, ..]), F32x4(y)) in input.into_iter().zip(device.dtoh_copy(&y)?) {
        assert_eq!(y, [4.0 * x * x + x; 4]);
    }
    let used = BTreeSet::from_iter(device.dtoh_copy(&sm_ids)?);
    assert!(used.len() <= stream.sm_count() as usize);
    println!("y = (2x)^2 + x is right, and the library ran on SMs {used:?}");
    Ok(())
}
