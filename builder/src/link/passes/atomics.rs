//! Gives `core`'s atomics their meaning in Rust, where the back end does not.
//!
//! - PTX's atomics do not work on the stack: the result is wrong, and nothing faults.
//! - The back end drops the ordering of a read-modify-write, so that a lock would protect nothing.
//! - It aborts on `compiler_fence`.

use crate::{
    link::{diagnostic::Outcome, pointers, program::Program},
    llvm::{IrBuilder, Linkage, Module, Opcode, Ordering, Place, Value, space},
};

const SINGLE_THREAD: u32 = 0;

pub(super) fn run(program: &mut Program) -> Outcome {
    let module = program.module;
    let instructions = module.instructions();
    let has_stack = instructions
        .iter()
        .any(|instruction| instruction.opcode() == Opcode::ALLOCA);
    let mut guarded = false;
    for instruction in instructions {
        if instruction.opcode() == Opcode::FENCE && instruction.sync_scope() == SINGLE_THREAD {
            IrBuilder::before(instruction).assembly(module.context().void(), "", "~{memory}", &[]);
            instruction.erase();
            continue;
        }
        let Some(pointer) = atomic_pointer(instruction) else {
            continue;
        };
        if instruction.opcode() == Opcode::ATOMIC_RMW {
            order_with_fences(instruction);
        }
        if has_stack && may_be_on_stack(instruction.operand(pointer)) {
            guard(module, instruction, pointer)?;
            guarded = true;
        }
    }
    if guarded {
        program.run_target_passes("always-inline,globaldce")
    } else {
        Ok(())
    }
}

/// If the instruction is an atomic access, which operand is its pointer.
fn atomic_pointer(instruction: Value) -> Option<u32> {
    match instruction.opcode() {
        Opcode::ATOMIC_RMW | Opcode::ATOMIC_CMP_XCHG => Some(0),
        Opcode::LOAD if instruction.ordering() != Ordering::NOT_ATOMIC => Some(0),
        Opcode::STORE if instruction.ordering() != Ordering::NOT_ATOMIC => Some(1),
        _ => None,
    }
}

fn order_with_fences(instruction: Value) {
    let (before, after) = match instruction.ordering() {
        Ordering::ACQUIRE => (None, Some(Ordering::ACQUIRE)),
        Ordering::RELEASE => (Some(Ordering::RELEASE), None),
        Ordering::ACQ_REL => (Some(Ordering::RELEASE), Some(Ordering::ACQUIRE)),
        Ordering::SEQ_CST => (Some(Ordering::SEQ_CST), Some(Ordering::ACQUIRE)),
        _ => return,
    };
    instruction.set_ordering(Ordering::RELAXED);
    let next = instruction
        .next_instruction()
        .expect("a block ends with a terminator");
    for (ordering, place) in [(before, instruction), (after, next)] {
        ordering.map(|ordering| IrBuilder::before(place).fence(ordering, instruction.sync_scope()));
    }
}

fn may_be_on_stack(pointer: Value) -> bool {
    let is_elsewhere = |base: Value| {
        let is_host_pointer = || {
            let kernel = base.parameter_of();
            let index = kernel
                .parameters()
                .iter()
                .position(|&parameter| parameter == base);
            kernel.is_kernel()
                && index
                    .and_then(|index| kernel.by_value_type(index))
                    .is_none()
        };
        base.is_variable() || (base.is_argument() && is_host_pointer())
    };
    pointer.ty().address_space() == Some(space::GENERIC)
        && !pointers::bases(pointer).into_iter().all(is_elsewhere)
}

/// Asks at run time whether the pointer is to the stack. No other thread can see that, so plain
/// loads and stores serve there.
fn guard(module: Module, atomic: Value, pointer: u32) -> Outcome {
    let context = module.context();
    let operands = atomic.operands();
    let signature = atomic
        .ty()
        .function(&Vec::from_iter(operands.iter().map(|operand| operand.ty())));
    // The C API cannot split a block, so the branch is written in a function and inlined.
    let add_helper = || {
        let helper = module.add_function("atomic", signature);
        helper.set_linkage(Linkage::INTERNAL);
        helper.add_attribute(Place::FUNCTION, "alwaysinline");
        (
            helper,
            helper.parameters(),
            IrBuilder::at_end(context, helper.append_block()),
        )
    };

    let (plain, parameters, body) = add_helper();
    body.ret(body.copy(atomic, &parameters));
    plain.run_passes("lower-atomic", None)?;

    let (either, parameters, body) = add_helper();
    let is_local = module.declare(
        "llvm.nvvm.isspacep.local",
        context.int(1).function(&[context.pointer(space::GENERIC)]),
    );
    let (on_stack, elsewhere) = (either.append_block(), either.append_block());
    body.branch_if(
        body.call(is_local, &[parameters[pointer as usize]]),
        on_stack,
        elsewhere,
    );
    let on_stack = IrBuilder::at_end(context, on_stack);
    on_stack.ret(on_stack.call(plain, &parameters));
    let elsewhere = IrBuilder::at_end(context, elsewhere);
    elsewhere.ret(elsewhere.copy(atomic, &parameters));

    let call = IrBuilder::before(atomic).call(either, &operands);
    atomic.replace_with(call);
    Ok(())
}
