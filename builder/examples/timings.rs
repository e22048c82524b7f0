//! Compiles a kernel crate outside a build script, and shows where the time went.
//!
//! `cargo run -p olivine-build --example timings -- kernels sm_75 sm_90`

use olivine_build::{Arch, Builder, Error};

fn main() -> Result<(), Error> {
    let mut arguments = std::env::args().skip(1);
    let mut builder = Builder::new(arguments.next().unwrap_or("kernels".into()));
    let archs = arguments
        .map(|name| name.parse())
        .collect::<Result<Vec<Arch>, _>>()?;
    if !archs.is_empty() {
        builder = builder.archs(archs);
    }
    let artifact = builder.build_or_exit();
    for warning in artifact.warnings() {
        eprintln!("{warning}\n");
    }
    for (step, time) in artifact.timings() {
        println!("{step:<28} {:>8.1} ms", time.as_secs_f64() * 1e3);
    }
    println!("wrote {}", artifact.path().display());
    Ok(())
}
