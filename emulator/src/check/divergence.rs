//! Checks that threads agree on their barriers and on the masks of warp-wide instructions.

use std::collections::HashMap;
use std::sync::Mutex;

use super::definedness::{self, Use};
use crate::fault::{Fault, Outcome};
use crate::memory::lock;
use crate::op::{ALWAYS, Action, Op};
use crate::program::Program;
use crate::registers::{Mask, lanes_of};
use crate::run::Context;
use crate::{Error, FindingKind};

const SAME_BARRIER: &str =
    "every thread of the block that has not returned must reach the same barrier";

/// Each lane must be in its own mask, and the lanes that it names must give the same one.
pub(crate) fn check_masks(context: &Context<'_>, op: &Op) -> Outcome {
    let Some(&slot) = op.inputs().last() else {
        return Ok(());
    };
    definedness::require(context, slot, Use::Barrier)?;
    let (masks, mut left) = (context.warp.registers.row(slot), context.active());
    while left != 0 {
        let lane = left.trailing_zeros() as usize;
        let mask = masks[lane] as Mask;
        let deed = |mask: Mask| format!("gives the mask {mask:#010x}");
        if mask >> lane & 1 == 0 {
            let summary = format!(
                "lane {lane} is not in the mask of a warp-level barrier or shuffle that it runs"
            );
            return Err(context
                .fault(FindingKind::Barrier, summary, lane, &deed(mask))
                .into());
        }
        if let Some(other) =
            lanes_of(mask & context.active()).find(|&other| masks[other] as Mask != mask)
        {
            let summary = "lanes disagree on the mask of a warp-level barrier or shuffle";
            let fault = context.fault(FindingKind::Barrier, summary, lane, &deed(mask));
            return Err(fault
                .note(format!(
                    "{} {}",
                    context.name_lane(other),
                    deed(masks[other] as Mask)
                ))
                .into());
        }
        left &= !mask;
    }
    Ok(())
}

/// A matrix instruction needs all 32 lanes.
pub(crate) fn check_whole_warp(context: &Context<'_>) -> Outcome {
    if context.active() == Mask::MAX {
        return Ok(());
    }
    let summary =
        "a matrix instruction is a barrier for all 32 lanes of a warp, and some are missing";
    let deed = format!("runs it with lanes {:#010x}", context.active());
    Err(context
        .fault(FindingKind::Barrier, summary, context.first_lane(), &deed)
        .into())
}

pub(crate) fn different_barriers(
    context: &Context<'_>,
    other_pc: u32,
    other_thread: u32,
) -> Box<Error> {
    let summary = "divergent barrier: threads of one block wait at different barriers";
    let fault = context.fault(
        FindingKind::Barrier,
        summary,
        context.first_lane(),
        "waits here",
    );
    let label = format!("{} waits here", context.name_thread(other_thread));
    fault
        .at(&context.grid.program.listing, other_pc, label)
        .help(SAME_BARRIER)
        .into()
}

/// Remembers the last stores of the lanes that return from the kernel.
pub(crate) fn note_return(context: &mut Context<'_>) {
    let mut previous = 0;
    for lane in lanes_of(if context.grid.checks {
        context.active()
    } else {
        0
    }) {
        let (store, thread) = (context.warp.last_stores[lane], context.warp.thread(lane));
        if store != 0 && store != std::mem::replace(&mut previous, store) {
            let known = &mut context.block().returned_after;
            if known.iter().all(|entry| entry.0 != store - 1) {
                known.push((store - 1, thread));
            }
        }
    }
}

/// A thread may return before a barrier. But one that ran code from after it has gone around it.
pub(crate) fn check_none_skipped(context: &Context<'_>, barrier: u32, waiter: u32) -> Outcome {
    let (program, reachability) = (context.grid.program, &context.grid.reachability);
    let returned = &context.cluster.blocks[context.warp.rank].returned_after;
    let Some(&(store, thread)) = returned
        .iter()
        .find(|entry| reachability.is_after(program, entry.0, barrier))
    else {
        return Ok(());
    };
    let fault = Fault::new(
        FindingKind::Barrier,
        "divergent barrier: some threads of a block go around it",
    )
    .at(
        &program.listing,
        barrier,
        format!("{} waits here", context.name_thread(waiter)),
    )
    .at(
        &program.listing,
        store,
        format!("{} got here without waiting", context.name_thread(thread)),
    );
    Err(fault
        .note(format!("in kernel `{}`", program.listing.kernel))
        .help(SAME_BARRIER)
        .into())
}

/// Which instructions come after which, worked out when it is first asked.
#[derive(Default)]
pub(crate) struct Reachability(Mutex<HashMap<(u32, u32), bool>>);

impl Reachability {
    /// Whether there is a path from `earlier` to `later`, and none back.
    fn is_after(&self, program: &Program, later: u32, earlier: u32) -> bool {
        *lock(&self.0).entry((later, earlier)).or_insert_with(|| {
            reaches(program, earlier, later) && !reaches(program, later, earlier)
        })
    }
}

fn reaches(program: &Program, from: u32, to: u32) -> bool {
    let (mut seen, mut queue) = (vec![false; program.ops.len()], vec![from]);
    while let Some(pc) = queue.pop() {
        if pc == to {
            return true;
        }
        if std::mem::replace(&mut seen[pc as usize], true) {
            continue;
        }
        let op = &program.ops[pc as usize];
        match op.action {
            Action::Branch => queue.push(op.aux),
            Action::BranchIndexed => queue.extend(&program.branch_tables[op.aux as usize]),
            _ => {}
        }
        if op.guard != ALWAYS
            || !matches!(
                op.action,
                Action::Branch | Action::BranchIndexed | Action::Return | Action::Exit
            )
        {
            queue.push(pc + 1);
        }
    }
    false
}
