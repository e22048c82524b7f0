//! Waiting threads: those that get through, and those that never will.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::time::Duration;

use olivine_emulator::FindingKind::{Deadlock, OutOfFuel};
use olivine_emulator::{Config, Error, Launch, Machine, Order};

use crate::harness::*;

const WAIT_FOR_FLAG: &str =
    "wait: ld.acquire.sys.u32 %r0, [%flags]; setp.eq.u32 %p0, %r0, 0; @%p0 bra wait;";

fn impatient(launch: &mut Launch<'_>) {
    launch.patience = Duration::from_millis(10);
}

#[test]
fn a_lane_may_wait_for_another_of_its_warp() {
    for count in ["", "red.add.u32 [%flags+4], 1;"] {
        let wait = WAIT_FOR_FLAG.replace("wait:", &format!("wait: {count}"));
        let body = format!(
            "setp.eq.u32 %p0, %i, 63; @%p0 bra raise; {wait} RESULT; ret; raise: st.release.gpu.u32 [%flags], 3;"
        );
        case(2, 32, &body).gives(|i| if i < 63 { 3 } else { 0 });
    }
}

fn grid_barrier(blocks: u32) -> Case {
    let body = format!(
        "st.global.u32 [%mine], %i; bar.sync 0; setp.ne.u32 %p0, %t, 0; @%p0 bra past; red.release.gpu.add.u32 [%flags], 1;
        wait: ld.acquire.gpu.u32 %r1, [%flags]; setp.lt.u32 %p0, %r1, {blocks}; @%p0 bra wait;
        past: bar.sync 0; sub.u32 %r1, {last}, %i; mad.wide.u32 %d0, %r1, 4, %out; ld.global.u32 %r0, [%d0];
        setp.ne.u32 %p0, %r0, %r1; @%p0 trap;",
        last = blocks * 64 - 1
    );
    case(blocks, 64, &body)
}

#[test]
fn a_grid_synchronises_only_if_it_is_resident() {
    grid_barrier(64)
        .adjusted(|launch| (launch.cooperative, launch.sms) = (true, &[0, 1]))
        .gives(|i| i);
    let too_large =
        grid_barrier(33).adjusted(|launch| (launch.cooperative, launch.sms) = (true, &[0]));
    assert!(matches!(
        too_large.run(false, None),
        Err(Error::CooperativeLaunchTooLarge {
            blocks: 33,
            fit: 32
        })
    ));
    let not_resident = grid_barrier(33).adjusted(|launch| {
        impatient(launch);
        launch.sms = &[0];
    });
    not_resident.is_found(Deadlock, "cannot start until others end");
}

#[test]
fn spinning_for_ever_is_a_deadlock() {
    case(2, 64, WAIT_FOR_FLAG)
        .adjusted(impatient)
        .is_found(Deadlock, "spin");
    case(1, 1, "again: bra again;")
        .adjusted(impatient)
        .is_found(Deadlock, "spin");
    let never_unlocked = "spin: atom.exch.b32 %r1, [%flags], 1; nanosleep.u32 100; setp.ne.u32 %p0, %r1, 0; @%p0 bra spin; bar.sync 0;";
    case(1, 64, never_unlocked)
        .adjusted(impatient)
        .is_found(Deadlock, "spin");
}

#[test]
fn each_block_has_fuel_of_its_own() {
    let count_to = |end| {
        format!(
            "mov.u32 %r0, 0; again: add.u32 %r0, %r0, 2; setp.ne.u32 %p0, %r0, {end}; @%p0 bra again; RESULT;"
        )
    };
    let run = |end| case(50, 32, &count_to(end)).adjusted(|launch| launch.block_fuel = Some(1000));
    run(200).gives(|_| 200);
    run(201).is_found(OutOfFuel, "a block ran past its fuel of 1000");
}

#[test]
fn a_long_loop_is_no_deadlock_but_can_run_out_of_fuel() {
    let body = "mov.u32 %r0, 0; again: ld.volatile.u32 %r1, [%flags]; add.u32 %r0, %r0, 1; setp.lt.u32 %p0, %r0, 9000; @%p0 bra again; RESULT;";
    case(1, 1, body)
        .adjusted(|launch| launch.patience = Duration::ZERO)
        .gives(|_| 9000);
    case(1, 1, body)
        .adjusted(|launch| launch.fuel = Some(1000))
        .is_found(OutOfFuel, "fuel of 1000");
}

#[test]
fn clocks_advance() {
    for clock in ["%clock64", "%globaltimer"] {
        let body = format!(
            "mov.u64 %d0, {clock}; wait: mov.u64 %d1, {clock}; sub.u64 %d1, %d1, %d0; setp.lt.u64 %p0, %d1, 100000; @%p0 bra wait; st.u32 [%mine], 1;"
        );
        case(1, 1, &body).gives(|_| 1);
    }
}

#[test]
fn a_running_kernel_talks_with_the_host_or_is_cancelled() {
    let machine = Machine::new(Config::checked());
    let cells = [AtomicU32::new(0), AtomicU32::new(0)];
    // SAFETY: the cells are atomics, and outlive the machine's last use of them.
    let flags = unsafe { machine.map_host(cells.as_ptr().cast_mut().cast(), 8) }.unwrap();
    let kernel = case(
        1,
        1,
        &format!("st.release.sys.u32 [%flags+4], 1; {WAIT_FOR_FLAG} RESULT;"),
    )
    .kernel(&machine)
    .unwrap();
    let (out, cancel) = (zeroed(&machine, 1), AtomicBool::new(false));
    let parameters = parameters(out, flags);
    let mut launch = Launch::new([1; 3], [1; 3], &parameters);
    launch.cancel = Some(&cancel);
    let run_then = |act: &dyn Fn()| {
        cells
            .iter()
            .for_each(|cell| cell.store(0, Ordering::SeqCst));
        std::thread::scope(|scope| {
            let running = scope.spawn(|| machine.launch(&kernel, &launch, &Order::default()));
            while cells[1].load(Ordering::SeqCst) == 0 && !running.is_finished() {
                std::thread::sleep(Duration::from_millis(1));
            }
            act();
            running.join().unwrap()
        })
    };
    run_then(&|| cells[0].store(42, Ordering::SeqCst)).unwrap();
    assert_eq!(words(&machine, out, 1, &Order::default()).unwrap(), [42]);
    assert!(matches!(
        run_then(&|| cancel.store(true, Ordering::SeqCst)),
        Err(Error::Cancelled)
    ));
}

#[test]
fn a_seed_picks_the_schedule_and_replays_it() {
    let tickets = case(4, 128, "atom.add.u32 %r0, [%flags], 1; RESULT;");
    let run = |seed| tickets.run(true, Some(seed)).unwrap();
    assert_eq!(run(1), run(1));
    assert_ne!(run(1), run(2));
}
