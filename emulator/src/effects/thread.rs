//! Instructions on the thread itself: traps, sleep and the stack.

use olivine_ptx::Type;

use crate::FindingKind;
use crate::check::definedness::{self, Use};
use crate::decode::{Decode, Decoded, Refusal};
use crate::fault::Outcome;
use crate::memory::window::STACK_START;
use crate::op::{Action, Effect, Op};
use crate::registers::lanes_of;
use crate::run::Context;

pub(super) fn decode_trap(d: &mut Decode) -> Decoded {
    let trap: Effect = |context, _| {
        Err(context
            .fault(
                FindingKind::Trap,
                "the kernel trapped",
                context.first_lane(),
                "traps here",
            )
            .into())
    };
    d.emit_action(Action::Effect(trap), 0)
}

pub(super) fn decode_sleep(d: &mut Decode) -> Decoded {
    d.take_type()?;
    d.input(0, Type::U32)?;
    // PTX allows any sleep from none to twice as long. This one lets the others run, and moves the clock.
    let sleep: Effect = |context, op| {
        context.cluster.cycles +=
            u64::from(context.warp.registers.row(op.slots[0])[context.first_lane()] as u32);
        context.polled = true;
        Ok(())
    };
    d.emit_action(Action::Effect(sleep), 0)
}

/// Hints to the hardware's scheduler. Launches never overlap the one before them on their stream.
pub(super) fn decode_hint(d: &mut Decode) -> Decoded {
    d.take_all(|_| true);
    (0..d.operand_count()).try_for_each(|index| d.operand(index).map(drop))
}

pub(super) fn decode_stack(d: &mut Decode) -> Decoded {
    let ty = d.take_type()?;
    let (effect, aux): (Effect, _) = match d.opcode() {
        "alloca" => {
            d.bind(&[ty])?;
            let align = u32::try_from(d.constant(2).unwrap_or(8))
                .ok()
                .filter(|align| align.is_power_of_two());
            d.draft.op.offset = super::low_bytes(ty.size().min(8) as usize) as i64;
            (
                allocate,
                align.ok_or_else(|| Refusal::invalid("its alignment is not a power of two"))?,
            )
        }
        "stacksave" => d.result(0).map(|()| (save as Effect, 0))?,
        _ => d.input(0, ty).map(|()| (restore as Effect, 0))?,
    };
    d.emit_action(Action::Effect(effect), aux)
}

fn allocate(context: &mut Context<'_>, op: &Op) -> Outcome {
    definedness::require(context, op.slots[1], Use::Address)?;
    for lane in lanes_of(context.active()) {
        let size = context.warp.registers.row(op.slots[1])[lane] & op.offset as u64;
        let start = context.grow_stack(lane, size, op.aux, size)?;
        context.warp.registers.row_mut(op.slots[0])[lane] = STACK_START + u64::from(start);
    }
    context.define_results(op);
    Ok(())
}

fn save(context: &mut Context<'_>, op: &Op) -> Outcome {
    context.warp.registers.set_row(
        op.slots[0],
        &context
            .warp
            .stacks
            .tops
            .map(|top| STACK_START + u64::from(top)),
    );
    context.define_results(op);
    Ok(())
}

fn restore(context: &mut Context<'_>, op: &Op) -> Outcome {
    let program = context.grid.program;
    for lane in lanes_of(context.active()) {
        let stacks = &context.warp.stacks;
        let routine = stacks.calls[lane]
            .last()
            .map_or(&program.kernel, |frame| &program.routines[&frame.callee]);
        let frame =
            context.warp.registers.row(crate::op::FRAME)[lane].saturating_sub(STACK_START) as u32;
        let top =
            (context.warp.registers.row(op.slots[0])[lane] as u32).wrapping_sub(STACK_START as u32);
        if !(frame + routine.frame_bytes..=stacks.tops[lane]).contains(&top) {
            let summary =
                "out of bounds: the stack is restored to a place that this call never saved";
            return Err(context
                .fault(FindingKind::OutOfBounds, summary, lane, "restores it here")
                .into());
        }
        let stacks = &mut context.warp.stacks;
        stacks.dynamic[lane] = stacks.dynamic[lane].saturating_sub(stacks.tops[lane] - top);
        stacks.tops[lane] = top;
    }
    Ok(())
}
