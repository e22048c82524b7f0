//! Exchanges within a warp. The expected values follow the PTX manual's definitions.

use olivine_emulator::FindingKind::{Barrier, Uninitialised};

use crate::harness::*;

#[test]
fn shuffles_keep_within_their_segments() {
    let shuffle = |rest| {
        case(
            1,
            64,
            &format!("shfl.sync.{rest}, -1; @!%p0 add.u32 %r0, %r0, 100; RESULT;"),
        )
    };
    shuffle("down.b32 %r0|%p0, %t, 3, 31").gives(|i| if i % 32 < 29 { i + 3 } else { i + 100 });
    shuffle("up.b32 %r0|%p0, %t, 2, 0x1800").gives(|i| if i % 8 >= 2 { i - 2 } else { i + 100 });
    shuffle("bfly.b32 %r0|%p0, %t, 5, 31").gives(|i| i ^ 5);
    shuffle("idx.b32 %r0|%p0, %t, 17, 0x101F").gives(|i| i / 16 * 16 + 1);
}

#[test]
fn lanes_meet_from_different_branches() {
    let body = "and.b32 %r1, %t, 1; setp.eq.u32 %p0, %r1, 0; @%p0 bra even;
        add.u32 %r2, %t, 100; shfl.sync.bfly.b32 %r0, %r2, 1, 31, -1; bra done;
        even: shfl.sync.bfly.b32 %r3, %t, 1, 31, -1; mov.u32 %r0, %r3; done: RESULT;";
    case(1, 32, body).gives(|i| if i % 2 == 0 { i + 101 } else { i - 1 });
}

#[test]
fn votes_matches_and_reductions_cover_their_masks() {
    let halves = |rest| {
        let start = "setp.lt.u32 %p1, %t, 16; selp.b32 %r1, 0xFFFF, 0xFFFF0000, %p1; setp.lt.u32 %p0, %t, 18; sub.u32 %r2, %t, 4;";
        case(1, 32, &format!("{start} {rest}; RESULT;"))
    };
    let pick = |low: u32, high: u32| move |i| if i < 16 { low } else { high };
    halves("vote.sync.ballot.b32 %r0, %p0, %r1").gives(pick(0xFFFF, 0x3_0000));
    halves("vote.sync.all.pred %p2, %p0, %r1; selp.u32 %r0, 1, 0, %p2").gives(pick(1, 0));
    halves("vote.sync.any.pred %p2, !%p0, %r1; selp.u32 %r0, 1, 0, %p2").gives(pick(0, 1));
    halves("redux.sync.add.u32 %r0, %t, %r1").gives(pick(120, 376));
    halves("redux.sync.min.s32 %r0, %r2, %r1").gives(pick(-4i32 as u32, 12));
    halves("shr.u32 %r3, %t, 2; match.any.sync.b32 %r0, %r3, %r1").gives(|i| 0xF << (i / 4 * 4));
    halves("selp.u32 %r3, 1, 0, %p0; match.all.sync.b32 %r0|%p2, %r3, %r1").gives(pick(0xFFFF, 0));
    halves("elect.sync %r0|%p2, %r1").gives(pick(0, 16));
}

#[test]
fn lanes_that_exited_are_not_waited_for() {
    let body = "setp.ge.u32 %p0, %t, 5; @%p0 exit; vote.sync.ballot.b32 %r0, 1, -1; RESULT;";
    case(1, 32, body).gives(|i| if i < 5 { 31 } else { 0 });
}

#[test]
fn bad_masks_are_found() {
    case(1, 32, "shfl.sync.idx.b32 %r0, %t, 0, 31, 0xFFFF;")
        .is_found(Barrier, "lane 16 is not in the mask");
    let disagree = "setp.lt.u32 %p0, %t, 16; selp.b32 %r1, -1, 0xFFFF0000, %p0; bar.warp.sync %r1; bar.sync 0;";
    case(1, 32, disagree).is_found(Barrier, "mask");
    let absent = "setp.ge.u32 %p0, %t, 16; @%p0 ret; shfl.sync.down.b32 %r0, %t, 8, 31, 0xFFFF;";
    case(1, 32, &format!("{absent} RESULT;")).is_found(Uninitialised, "not in the mask");
    case(
        1,
        32,
        &format!("{absent} setp.lt.u32 %p0, %t, 8; @%p0 RESULT;"),
    )
    .gives(|i| if i < 8 { i + 8 } else { 0 });
}

#[test]
fn matrices_are_spread_over_the_lanes() {
    let run = |rest: &str| {
        let body = format!(
            ".shared .align 16 .b16 tile[128]; mov.u32 %r1, tile; mad.lo.u32 %r2, %t, 8, %r1; mul.lo.u32 %r3, %t, 0x40004;
            add.u32 %r4, %r3, 0x10000; add.u32 %r5, %r3, 0x30002; st.shared.v2.u32 [%r2], {{%r4, %r5}}; bar.warp.sync -1;
            mad.lo.u32 %r2, %t, 16, %r1; {rest}; RESULT;"
        );
        case(1, 32, &body)
    };
    let transposed = |i: u32| (64 + 16 * (i % 4) + i / 4) * 0x10001 + (8 << 16);
    run("ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%r6, %r0}, [%r2]")
        .gives(|i| (64 + 2 * i) * 0x10001 + (1 << 16));
    run("ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 {%r6, %r0}, [%r2]").gives(transposed);
    run("ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%r6, %r7}, [%r2]; stmatrix.sync.aligned.m8n8.x1.trans.shared.b16 [%r2], {%r7};
        mad.lo.u32 %r2, %t, 4, %r1; ld.shared.u32 %r0, [%r2]")
    .gives(transposed);
}
