//! Reduce, scan and histogram of a gibibyte, beside CUB.

use olivine::DeviceCopy;
use olivine_algorithms::{ByValue, Sum};

use crate::{Bench, Result, random_words, report};

const BYTES: usize = 1 << 30;

pub fn run(bench: &Bench) -> Result {
    for (case, run) in [
        ("reduce, 2²⁸ f32", reduce as fn(&Bench, &str) -> Result),
        ("scan, 2²⁸ u32", scan),
        ("histogram, 2³⁰ u8", histogram),
    ] {
        if bench.wants(case) {
            run(bench, case)?;
        }
    }
    Ok(())
}

fn random<T: DeviceCopy, const N: usize>(from_word: impl Fn(u64) -> [T; N]) -> Vec<T> {
    Vec::from_iter(
        random_words(1)
            .take(BYTES / size_of::<[T; N]>())
            .map(from_word),
    )
    .into_flattened()
}

fn reduce(bench: &Bench, case: &str) -> Result {
    let values =
        random(|word| [word as u16, (word >> 32) as u16].map(|bits| f32::from(bits) / 65_536.0));
    let exact: f64 = values.iter().copied().map(f64::from).sum();
    let input = bench.streams[0].htod_copy(&values)?;
    for stream in &bench.streams {
        let (mut ours, mut theirs, mut scratch) = (
            stream.alloc_zeros::<f32>(1)?,
            stream.alloc_zeros::<f32>(1)?,
            None,
        );
        let [time, peer] = bench.timer.race(
            stream,
            [
                &mut |_| {
                    Ok(bench
                        .algorithms
                        .reduce_into(stream, &input, Sum, &mut ours)?)
                },
                // SAFETY: these are its types, and it writes one element.
                &mut |_| unsafe {
                    bench
                        .cub
                        .call("reduce_f32", stream, &mut scratch, &input, &mut theirs)
                },
            ],
        )?;
        for total in [ours, theirs] {
            let total = f64::from(stream.dtoh_copy(&total)?[0]);
            assert!(
                (total / exact - 1.0).abs() < 1e-5,
                "{case}: {total}, not {exact}"
            );
        }
        report(case, stream, time, peer, (BYTES as f64, "GB/s"));
    }
    Ok(())
}

fn scan(bench: &Bench, case: &str) -> Result {
    let mut values = random(|word| [word as u32, (word >> 32) as u32]);
    let input = bench.streams[0].htod_copy(&values)?;
    for i in 1..values.len() {
        values[i] = values[i].wrapping_add(values[i - 1]);
    }
    let mut got = bench.streams[0]
        .device()
        .alloc_pinned::<u32>(values.len())?;
    for stream in &bench.streams {
        let (mut ours, mut theirs, mut scratch) = (
            stream.alloc_zeros(input.len())?,
            stream.alloc_zeros(input.len())?,
            None,
        );
        let [time, peer] = bench.timer.race(
            stream,
            [
                &mut |_| {
                    Ok(bench
                        .algorithms
                        .inclusive_scan(stream, &input, Sum, &mut ours)?)
                },
                // SAFETY: these are its types, and the lengths are equal.
                &mut |_| unsafe {
                    bench
                        .cub
                        .call("scan_u32", stream, &mut scratch, &input, &mut theirs)
                },
            ],
        )?;
        for output in [ours, theirs] {
            stream.copy(&output, &mut got)?;
            assert!(got.read()?[..] == values, "{case}: wrong result");
        }
        report(case, stream, time, peer, (2.0 * BYTES as f64, "GB/s"));
    }
    Ok(())
}

fn histogram(bench: &Bench, case: &str) -> Result {
    let values = random(u64::to_le_bytes);
    let mut exact = [0u32; 256];
    values
        .iter()
        .for_each(|&byte| exact[usize::from(byte)] += 1);
    let input = bench.streams[0].htod_copy(&values)?;
    for stream in &bench.streams {
        let (mut ours, mut theirs, mut scratch) = (
            stream.alloc_zeros::<u64>(256)?,
            stream.alloc_zeros::<u32>(256)?,
            None,
        );
        let [time, peer] = bench.timer.race(
            stream,
            [
                &mut |_| {
                    Ok(bench
                        .algorithms
                        .histogram(stream, &input, ByValue, &mut ours)?)
                },
                // SAFETY: these are its types, and it writes 256 counts.
                &mut |_| unsafe {
                    bench
                        .cub
                        .call("histogram_u8", stream, &mut scratch, &input, &mut theirs)
                },
            ],
        )?;
        assert_eq!(stream.dtoh_copy(&ours)?, exact.map(u64::from), "{case}");
        assert_eq!(stream.dtoh_copy(&theirs)?, exact, "{case}");
        report(case, stream, time, peer, (BYTES as f64, "GB/s"));
    }
    Ok(())
}
