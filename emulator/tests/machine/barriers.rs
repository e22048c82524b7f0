//! The barriers of blocks and clusters.

use olivine_emulator::FindingKind::{Barrier, Deadlock, OutOfBounds, Race};

use crate::harness::*;

/// Each thread writes its word of `cells`, and has the address of another's in `%r3`.
fn exchange(threads: u32, partner: u32, between: &str) -> Case {
    let body = format!(
        ".shared .u32 cells[128]; mov.u32 %r1, cells; mad.lo.u32 %r2, %t, 4, %r1; xor.b32 %r3, %t, {partner}; mad.lo.u32 %r3, %r3, 4, %r1;
        st.shared.u32 [%r2], %i; {between} ld.shared.u32 %r0, [%r3]; RESULT;"
    );
    case(2, threads, &body)
}

#[test]
fn a_barrier_orders_the_threads_that_it_covers() {
    exchange(128, 127, "bar.sync 0;").gives(|i| i ^ 127);
    exchange(64, 31, "bar.warp.sync -1;").gives(|i| i ^ 31);
    exchange(64, 32, "bar.warp.sync -1;").is_found(Race, "between warps");
    exchange(32, 1, "").is_found(Race, "within a warp");

    let in_pairs = "shr.u32 %r4, %t, 6; bar.sync %r4, 64;";
    exchange(128, 63, in_pairs).gives(|i| i ^ 63);
    exchange(128, 64, in_pairs).is_found(Race, "between warps");

    let in_eights = "and.b32 %r4, %t, 24; shl.b32 %r4, 255, %r4; bar.warp.sync %r4;";
    exchange(32, 7, in_eights).gives(|i| i ^ 7);
    exchange(32, 8, in_eights).is_found(Race, "within a warp");
}

#[test]
fn a_producer_arrives_and_a_consumer_waits() {
    let body = ".shared .u32 cell; setp.lt.u32 %p0, %t, 32; @%p0 bra consume;
        setp.eq.u32 %p1, %t, 40; @%p1 st.shared.u32 [cell], 9; bar.arrive 1, 64; ret;
        consume: bar.sync 1, 64; ld.shared.u32 %r0, [cell]; RESULT;";
    case(1, 64, body).gives(|i| if i < 32 { 9 } else { 0 });
}

#[test]
fn barriers_reduce() {
    let reduce = |rest| case(1, 100, &format!("setp.lt.u32 %p0, %t, 70; {rest}; RESULT;"));
    reduce("bar.red.popc.u32 %r0, 0, %p0").gives(|_| 70);
    reduce("bar.red.and.pred %p1, 0, %p0; selp.u32 %r0, 1, 2, %p1").gives(|_| 2);
    reduce("barrier.red.or.pred %p1, 0, !%p0; selp.u32 %r0, 1, 2, %p1").gives(|_| 1);
}

#[test]
fn threads_may_return_before_a_barrier_but_not_go_around_it() {
    case(
        1,
        96,
        "setp.ge.u32 %p0, %t, 40; @%p0 bra done; bar.sync 0; st.global.u32 [%mine], 1; done:",
    )
    .gives(|i| (i < 40).into());
    for waiters in [16, 32] {
        let around = format!(
            "setp.ge.u32 %p0, %t, {waiters}; @%p0 bra past; bar.sync 0; past: st.global.u32 [%mine], 1;"
        );
        case(1, 64, &around).is_found(Barrier, "go around it");
    }
}

#[test]
fn only_unaligned_barriers_may_differ() {
    for split in [16, 32] {
        let either = |barrier| {
            case(
                1,
                64,
                &format!(
                    "setp.lt.u32 %p0, %t, {split}; @%p0 bra other; {barrier} 0; ret; other: {barrier} 0;"
                ),
            )
        };
        either("bar.sync").is_found(Barrier, "different barriers");
        either("barrier.sync").gives(|_| 0);
    }
}

#[test]
fn threads_that_lose_count_of_barriers_are_found() {
    let body = "setp.lt.u32 %p0, %t, 20; @%p0 bra last; barrier.sync 0; last: barrier.sync 0;";
    case(1, 64, body).is_found(Barrier, "20 threads ended");
}

#[test]
fn a_barrier_that_cannot_complete_is_a_deadlock() {
    case(1, 64, "bar.sync 0, 96;").is_found(Deadlock, "barrier");
    case(1, 64, "shr.u32 %r1, %t, 5; barrier.sync %r1;").is_found(Deadlock, "barrier");
    case(
        1,
        32,
        "setp.eq.u32 %p0, %t, 0; @%p0 bra other; bar.warp.sync -1; other: barrier.sync 0;",
    )
    .is_found(Barrier, "deadlock");
}

#[test]
fn blocks_of_a_cluster_share_memory() {
    let sync = "barrier.cluster.arrive; barrier.cluster.wait;";
    let run = |first: &str, second: &str| {
        let body = format!(
            ".shared .u32 cells[64]; mov.u32 %r1, cells; mad.lo.u32 %r1, %t, 4, %r1; st.shared.u32 [%r1], %i; {first}
            mov.u32 %r2, %cluster_ctarank; xor.b32 %r2, %r2, 1; mapa.shared::cluster.u32 %r1, %r1, %r2;
            ld.shared::cluster.u32 %r0, [%r1]; {second} RESULT;"
        );
        case(4, 64, &body).adjusted(|launch| launch.cluster = Some([2, 1, 1]))
    };
    run(sync, sync).gives(|i| i ^ 64);
    run("bar.sync 0;", sync).is_found(Race, "between blocks");
    assert_eq!(finding(run(sync, "").run(true, None)).kind, OutOfBounds);
}

#[test]
fn the_lanes_of_a_warp_must_name_one_barrier() {
    let by = |index| {
        case(
            1,
            64,
            &format!("{index}; add.u32 %r1, %r1, 1; barrier.sync %r1, 32;"),
        )
    };
    by("shr.u32 %r1, %t, 5").gives(|_| 0);
    let report = finding(by("and.b32 %r1, %t, 1").run(false, None)).report;
    assert!(report.contains("name different barriers"), "{report}");
}
