//! The emulated streams must punish a missing wait, and never a present one.

use std::collections::HashSet;
use std::sync::atomic::{AtomicU32, Ordering};

use std::thread;
use std::time::Duration;

use super::{DeviceShape, EmulatorOptions, open};
use crate::driver::tests::{Bench, one_thread, status};
use crate::driver::{DriverResult, EventFlags, code};

/// Two streams write one word, 1 and then 2. Returns what is left once both are done.
fn write_twice(options: EmulatorOptions, ordered: bool) -> DriverResult<u32> {
    let bench = Bench::emulated(options);
    let Bench {
        driver,
        context,
        stream: first,
    } = &bench;
    let (second, word) = (
        driver.stream_create(*context, 0)?,
        driver.alloc(*context, 4)?,
    );
    bench.write(*first, word, 1)?;
    if ordered {
        let event = driver.event_create(*context, EventFlags::default())?;
        driver.event_record(event, *first)?;
        driver.stream_wait(second, event)?;
    }
    bench.write(second, word, 2)?;
    driver.stream_synchronize(second)?;
    bench.read(*first, word)
}

fn outcomes(options: &EmulatorOptions, ordered: bool) -> HashSet<u32> {
    (0..32)
        .map(|seed| write_twice(options.clone().seed(seed), ordered).unwrap())
        .collect()
}

#[test]
fn seeds_find_both_orders_of_unordered_work() {
    assert_eq!(outcomes(&EmulatorOptions::new(), false), [1, 2].into());
}

#[test]
fn no_seed_breaks_a_wait_and_the_checker_accepts_it() {
    assert_eq!(outcomes(&EmulatorOptions::checked(), true), [2].into());
}

#[test]
fn the_checker_reports_a_missing_wait() {
    let error = write_twice(EmulatorOptions::checked(), false).unwrap_err();
    assert!(
        error.is_fault() && error.to_string().contains("race"),
        "{error}"
    );
}

#[test]
fn with_no_seed_a_reader_that_does_not_wait_reads_stale_data() {
    let stale = || {
        let bench = Bench::emulated(EmulatorOptions::new());
        let word = bench.driver.alloc(bench.context, 4).unwrap();
        let writer = bench.driver.stream_create(bench.context, 0).unwrap();
        bench.write(writer, word, 5).unwrap();
        bench.read(bench.stream, word).unwrap() != 5
    };
    // Held work runs by itself if this thread is kept waiting for long.
    assert!((0..10).any(|_| stale()));
}

#[test]
fn held_work_runs_for_a_host_that_only_polls_memory() {
    let bench = Bench::emulated(EmulatorOptions::new());
    let Bench {
        driver,
        context,
        stream,
    } = &bench;
    let word = AtomicU32::new(0);
    let params = [0, word.as_ptr().addr() as u64];
    // SAFETY: the word outlives its registration, and the kernel writes only it.
    unsafe {
        driver
            .host_register(*context, word.as_ptr().cast(), 4)
            .unwrap();
        driver
            .launch(
                *stream,
                &one_thread(bench.kernel("store"), bytemuck::bytes_of(&params)),
            )
            .unwrap();
        while word.load(Ordering::Relaxed) != 7 {
            thread::sleep(Duration::from_millis(5));
        }
        driver.stream_synchronize(*stream).unwrap();
        driver
            .host_unregister(*context, word.as_ptr().cast())
            .unwrap();
    }
}

#[test]
fn a_spinning_kernel_holds_up_only_its_own_stream() {
    let bench = Bench::emulated(EmulatorOptions::new());
    let Bench {
        driver,
        context,
        stream,
    } = &bench;
    let (blocked, flag) = (
        driver.stream_create(*context, 0).unwrap(),
        driver.alloc(*context, 4).unwrap(),
    );
    bench.write(*stream, flag, 0).unwrap();
    driver.stream_synchronize(*stream).unwrap();
    // SAFETY: the kernel reads the one word that it is given.
    unsafe {
        driver
            .launch(
                blocked,
                &one_thread(bench.kernel("wait_for"), &flag.to_le_bytes()),
            )
            .unwrap()
    };
    for _ in 0..20 {
        assert!(!driver.stream_query(blocked).unwrap());
        assert_eq!(bench.read(*stream, flag).unwrap(), 0);
    }
    // Nothing waits for this write, so only the passing of time lets it run.
    bench.write(*stream, flag, 1).unwrap();
    driver.stream_synchronize(blocked).unwrap();
}

#[test]
fn a_fault_poisons_every_gpu_of_its_machine_and_no_other() {
    let bench = Bench::emulated(EmulatorOptions::new().devices(2));
    let Bench { driver, stream, .. } = &bench;
    // SAFETY: the emulator catches the wild store.
    unsafe {
        driver
            .launch(*stream, &one_thread(bench.kernel("store"), &[0; 16]))
            .unwrap()
    };
    assert_eq!(
        status(driver.stream_synchronize(*stream)),
        code::ILLEGAL_ADDRESS
    );
    assert_eq!(
        status(driver.sibling(1).unwrap().primary_retain()),
        code::ILLEGAL_ADDRESS
    );
    assert_eq!(write_twice(EmulatorOptions::new(), true).unwrap(), 2);
}

#[test]
fn a_queued_free_makes_room() {
    let bench = Bench::emulated(EmulatorOptions::new().shape(DeviceShape::h100().memory(1 << 16)));
    let Bench {
        driver,
        context,
        stream,
    } = &bench;
    let pool = driver.pool_create(*context).unwrap();
    for _ in 0..10 {
        let pointer = driver.alloc_async(*stream, pool, 40_000).unwrap();
        assert_eq!(
            status(driver.alloc_async(*stream, pool, 40_000)),
            code::OUT_OF_MEMORY
        );
        // SAFETY: nothing uses it.
        unsafe { driver.free_async(*stream, pointer).unwrap() };
    }
    assert_eq!(driver.pool_usage(pool).unwrap(), (0, 40_000));
}

#[test]
fn an_impossible_machine_is_refused() {
    let shaped = |shape| EmulatorOptions::new().shape(shape);
    for (options, words) in [
        (shaped(DeviceShape::new(0, (9, 0))), "1 to 512 SMs"),
        (
            shaped(DeviceShape::new(8, (90, 10))),
            "not a compute capability",
        ),
        (shaped(DeviceShape::h100().groups(8, 0)), "size and step"),
        (EmulatorOptions::new().devices(0), "1 to 64 GPUs"),
    ] {
        let message = open(&options).err().unwrap().to_string();
        assert!(message.contains(words), "{message}");
    }
}
