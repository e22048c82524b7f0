//! Random patterns of accesses and barriers, judged by the checker and by the definition of a race.

use std::collections::HashMap;

use olivine_emulator::{Error, FindingKind};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use crate::harness::*;

const THREADS: u32 = 64;
const BLOCKS: u32 = 2;

#[derive(Clone, Copy, Debug)]
enum Step {
    BlockBarrier,
    WarpBarrier,
    /// Thread `i`, if `i & skip` is zero, accesses element `((i ^ flip) + skew) & keep`.
    Access {
        writes: bool,
        size: u32,
        flip: u32,
        skew: u32,
        keep: u32,
        skip: u32,
    },
}

fn step() -> impl Strategy<Value = Step> {
    let parts = (
        any::<bool>(),
        select(&[4, 4, 4, 4, 1, 2][..]),
        select(&[0, 0, 0, 1, 32][..]),
        select(&[0, 0, 0, 1, 1, 21][..]),
        select(&[127, 127, 127, 111, 96, 64][..]),
        select(&[0, 0, 0, 1, 8, 16, 63][..]),
    );
    prop_oneof![
        2 => Just(Step::BlockBarrier),
        1 => Just(Step::WarpBarrier),
        5 => parts.prop_map(|(writes, size, flip, skew, keep, skip)| Step::Access { writes, size, flip, skew, keep: if writes { 127 } else { keep }, skip }),
    ]
}

fn ptx(step: &Step) -> String {
    match *step {
        Step::BlockBarrier => "barrier.sync 0;".into(),
        Step::WarpBarrier => "bar.warp.sync -1;".into(),
        Step::Access {
            writes,
            size,
            flip,
            skew,
            keep,
            skip,
        } => {
            let access = if writes {
                format!("st.global.u{} [%d0], %i", 8 * size)
            } else {
                format!("ld.global.u{} %r0, [%d0]", 8 * size)
            };
            format!(
                "xor.b32 %r1, %i, {flip}; add.u32 %r1, %r1, {skew}; and.b32 %r1, %r1, {keep}; mad.wide.u32 %d0, %r1, {size}, %out;
                and.b32 %r2, %i, {skip}; setp.eq.u32 %p0, %r2, 0; @%p0 {access};"
            )
        }
    }
}

/// Compares every pair of accesses to each byte.
fn has_race(steps: &[Step]) -> bool {
    let mut accesses = HashMap::<u32, Vec<(u32, bool, u32, u32)>>::new();
    let (mut block_phase, mut warp_phase) = (0, 0);
    for step in steps {
        match *step {
            Step::BlockBarrier => block_phase += 1,
            Step::WarpBarrier => warp_phase += 1,
            Step::Access {
                writes,
                size,
                flip,
                skew,
                keep,
                skip,
            } => {
                for thread in (0..BLOCKS * THREADS).filter(|thread| thread & skip == 0) {
                    for byte in
                        (0..size).map(|byte| (((thread ^ flip) + skew) & keep) * size + byte)
                    {
                        let earlier = accesses.entry(byte).or_default();
                        let races =
                            |&(other, wrote, block_then, warp_then): &(u32, bool, u32, u32)| {
                                let ordered = other == thread
                                    || (other / THREADS == thread / THREADS
                                        && block_then != block_phase)
                                    || (other / 32 == thread / 32 && warp_then != warp_phase);
                                (writes || wrote) && !ordered
                            };
                        if earlier.iter().any(races) {
                            return true;
                        }
                        earlier.push((thread, writes, block_phase, warp_phase));
                    }
                }
            }
        }
    }
    false
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(9), cases: ProptestConfig::default().cases * 4, ..ProptestConfig::default() })]

    #[test]
    fn the_checker_agrees_with_the_definition(steps in prop::collection::vec(step(), 2..7), seed: Option<u64>) {
        let body: String = steps.iter().map(ptx).collect();
        let found = match case(BLOCKS, THREADS, &body).run(true, seed) {
            Err(Error::Finding(finding)) if finding.kind == FindingKind::Race => true,
            other => other.map(|_| false).unwrap(),
        };
        prop_assert_eq!(found, has_race(&steps));
    }
}
