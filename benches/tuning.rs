//! `tune` beside an exhaustive search, for `matvec` and each of three neighbours:
//! `cargo bench --bench tuning [-- gemm memory upload]`.

use std::time::Duration;

use olivine::Device;
use olivine_measure::report::{Measurement, Scenario};
use olivine_measure::{Bench, BoxError, Builtins, Goal, Method, Workload};

const PTX: &str = include_str!(concat!(env!("OUT_DIR"), "/olivine_kernels.ptx"));

/// Each neighbour, and the bound on the p99 of `matvec` beside it, in microseconds.
const GOALS: [(&str, u32); 3] = [("gemm", 220), ("memory", 160), ("upload", 160)];
const PERIOD: Duration = Duration::from_micros(250);

fn main() -> Result<(), BoxError> {
    let chosen: Vec<_> = (std::env::args().skip(1))
        .filter(|argument| !argument.starts_with('-'))
        .collect();
    let device = Device::auto()?;
    // SAFETY: the build script made the PTX of `olivine-kernels`.
    let builtins = unsafe { Builtins::load(&device, PTX) }?.all();
    let matvec = Workload::find(&builtins, "matvec")?.clone().period(PERIOD);
    let mut method = Method::default();
    (method.samples, method.repeats) = (1000, 2);

    for (hog, bound) in GOALS {
        if !chosen.is_empty() && !chosen.iter().any(|name| name == hog) {
            continue;
        }
        let goal: Goal = format!("p99 matvec < {bound}us, most {hog}").parse()?;
        let workloads = [matvec.clone(), Workload::find(&builtins, hog)?.clone()];
        let mut bench = Bench::new(&device);
        bench.set_method(method.clone())?;

        bench.tune(&workloads, &goal)?;
        let guided = conclude(&bench, "tune");
        bench.tune_exhaustively(&workloads, &goal)?;
        if let Some((guided, best)) = guided.zip(conclude(&bench, "exhaustive search")) {
            let percent = 100.0 * guided / best;
            println!("=> {hog}: tune reaches {percent:.1}% of the exhaustive best\n");
        }
    }
    Ok(())
}

/// Prints the last search, and returns the throughput of the split that it confirmed.
fn conclude(bench: &Bench, search: &str) -> Option<f64> {
    let report = bench.report();
    println!("{report}");
    let tuning = report.tuning.as_ref()?;
    let (trials, seconds) = (tuning.trials.len(), tuning.seconds?);
    println!("=> {search}: {trials} trials in {seconds:.1} s");
    let Scenario { workloads, .. } = tuning.best.as_ref()?;
    let Measurement { throughput, .. } = workloads.last()?;
    Some(throughput.as_ref()?.value)
}
