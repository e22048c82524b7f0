//! Scores `compute-sanitizer` on the kernels that the checker is tested with. It needs a GPU, and
//! `nvcc` and `compute-sanitizer` on the `PATH`.
//!
//! ```text
//! cargo run -p olivine-checker-tests --example sanitizer_score [FOLDER FOR LOGS]
//! ```
//!
//! Finished logs in the folder are reused, so a run that was cut short can be resumed.
//!
//! A fault counts as found if any of the four tools prints any error or warning for its kernel.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use olivine::Device;
use olivine_checker_tests::{Case, Language, run};
use olivine_emulator::FindingKind;

const LANGUAGES: [Language; 2] = [Language::Rust, Language::Cuda];

/// Each tool, with the options that let it find more than it does by default.
const TOOLS: [(&str, &[&str]); 4] = [
    (
        "memcheck",
        &["--padding", "256", "--track-stream-ordered-races", "all"],
    ),
    ("synccheck", &[]),
    ("racecheck", &["--racecheck-deadlock-timeout", "1000"]),
    ("initcheck", &[]),
];

/// How long a kernel that may hang gets. Those that end take milliseconds.
const PATIENCE: Duration = Duration::from_secs(3);

/// Kernels that one process runs.
struct Batch {
    ptx: String,
    mended: bool,
    names: Vec<&'static str>,
}

fn main() {
    let arguments: Vec<String> = std::env::args().skip(1).collect();

    match &arguments[..] {
        [flag, ptx, names @ ..] if flag == "--run" => run_kernels(ptx, names),
        [folder] => score(Path::new(folder)),
        _ => score(tempfile::tempdir().unwrap().path()),
    }
}

/// The child process. It names each kernel before it runs it, and ends itself if one hangs.
fn run_kernels(path: &str, names: &[String]) {
    static DEADLINE: Mutex<Option<Instant>> = Mutex::new(None);
    let (device, ptx) = (Device::new(0).unwrap(), fs::read_to_string(path).unwrap());
    device.load_ptx_text(&ptx).unwrap();
    std::thread::spawn(|| {
        while DEADLINE
            .lock()
            .unwrap()
            .is_none_or(|deadline| Instant::now() < deadline)
        {
            std::thread::sleep(Duration::from_millis(100));
        }
        println!("@ hung");
        std::process::abort();
    });
    for name in names {
        println!("@ {name}");
        *DEADLINE.lock().unwrap() = Some(Instant::now() + PATIENCE * names.len() as u32);
        // SAFETY: this process exists to be corrupted, and trusts nothing that it reads back.
        let outcome = unsafe { run(&device, &ptx, name, path.contains("mended")) };
        *DEADLINE.lock().unwrap() = None;
        if let Err(error) = outcome {
            println!("@ failed: {error}");
        }
    }
    println!("@ done");
}

fn batches(folder: &Path) -> Vec<Batch> {
    let mut batches = Vec::new();
    for (language, mended) in LANGUAGES
        .iter()
        .flat_map(|&language| [(language, false), (language, true)])
    {
        let ptx = format!(
            "{language:?}-{}.ptx",
            if mended { "mended" } else { "faulty" }
        );
        fs::write(folder.join(&ptx), language.ptx(mended)).unwrap();
        // A kernel that may kill its context, or hang, gets a process to itself.
        let is_harmless = |case: &Case| {
            mended || matches!(case.kind, FindingKind::Race | FindingKind::Uninitialised)
        };
        let (together, alone): (Vec<_>, Vec<_>) =
            language.cases().into_iter().partition(is_harmless);
        let groups = alone.chunks(1).chain([&together[..]]);
        batches.extend(groups.map(|cases| Batch {
            ptx: ptx.clone(),
            mended,
            names: cases.iter().map(|case| case.name).collect(),
        }));
    }
    batches.sort_by_key(|batch| batch.names.len());
    batches
}

/// Runs the batch under one tool, unless that was done before. Returns the tool's log and the child's output.
fn sanitize(folder: &Path, batch: &Batch, tool: &str, options: &[&str]) -> [String; 2] {
    let stem = folder.join(format!(
        "{}-{}-{tool}",
        batch.ptx.trim_end_matches(".ptx"),
        batch.names[0]
    ));
    let [log, out] = ["log", "out"].map(|extension| stem.with_extension(extension));
    if !out.exists() {
        let output = Command::new("compute-sanitizer")
            .args(["--tool", tool, "--print-limit", "0"])
            .args(["--show-backtrace", "device", "--report-api-errors", "no"])
            .args(options)
            .arg("--log-file")
            .arg(&log)
            .arg(std::env::current_exe().unwrap())
            .arg("--run")
            .arg(folder.join(&batch.ptx))
            .args(&batch.names)
            .stderr(Stdio::inherit())
            .output()
            .expect("`compute-sanitizer` must be on the PATH");
        fs::write(&out, output.stdout).unwrap();
    }
    [log, out].map(|path| fs::read_to_string(path).unwrap())
}

/// The kernels of the batch that the tool complains of.
fn complaints(
    folder: &Path,
    batch: &Batch,
    (tool, options): (&str, &[&str]),
) -> BTreeSet<&'static str> {
    let [log, out] = sanitize(folder, batch, tool, options);
    let is_whole = out.contains("@ done") && !out.contains("@ failed");
    assert!(
        is_whole || (batch.names.len() == 1 && out.contains('@')),
        "{tool} did not run every kernel:\n{out}"
    );
    // A report is a paragraph with indented lines. One in an inlined function may not name its kernel.
    let reports = log
        .split("========= \n")
        .filter(|paragraph| paragraph.contains("=========     "));
    let culprit = |report: &str| {
        let named = batch
            .names
            .iter()
            .find(|name| batch.names.len() == 1 || report.contains(*name));
        *named.unwrap_or_else(|| panic!("no kernel is named in:\n{report}"))
    };
    reports.map(culprit).collect()
}

fn score(folder: &Path) {
    let queue = Mutex::new(batches(folder));
    let reports = Mutex::new(BTreeMap::new());
    let work = || {
        while let Some(batch) = { queue.lock().unwrap().pop() } {
            for tool in TOOLS {
                let reported = complaints(folder, &batch, tool);
                reports
                    .lock()
                    .unwrap()
                    .extend(reported.iter().map(|&name| ((name, batch.mended), tool.0)));
                if reported.len() == batch.names.len() {
                    break;
                }
            }
        }
    };
    std::thread::scope(|scope| (0..16).for_each(|_| drop(scope.spawn(work))));
    let reports = reports.into_inner().unwrap();
    let cases: Vec<Case> = LANGUAGES
        .iter()
        .flat_map(|language| language.cases())
        .collect();
    println!("{:<42} {:<14} {:<10} mended", "kernel", "fault", "faulty");
    for Case { name, kind, .. } in &cases {
        let by = |mended| reports.get(&(*name, mended)).unwrap_or(&"-");
        println!(
            "{name:<42} {:<14} {:<10} {}",
            format!("{kind:?}"),
            by(false),
            by(true)
        );
    }
    let count = |mended| reports.keys().filter(|key| key.1 == mended).count();
    println!(
        "found {} of {} faults; reported {} mended twins",
        count(false),
        cases.len(),
        count(true)
    );
}
