//! Moves stores below the loads that follow them, where a bounds check lies between.
//!
//! A store waits for its value. In `tile[0] = a[i]; tile[1] = a[j];` the second load would wait too,
//! since `ptxas` moves nothing across the check on `j`. The way to the panic gets a copy of each
//! store that passes it, so memory ends up the same on every path. A store that meets a later one to
//! its address disappears, as most of the zeroing of a `Shared` does.

use std::collections::HashSet;

use crate::{
    link::{diagnostic::Outcome, inputs::Inputs, program::Program},
    llvm::{Block, IrBuilder, Opcode, Value},
};

/// Each holds registers while it waits, and is copied for each check.
const MOST_STORES: usize = 8;

pub(super) fn run(program: &mut Program) -> Outcome {
    for (kernel, function) in program.entries() {
        let mut walk = Walk {
            inputs: Inputs::of(kernel, function),
            stores: Vec::new(),
            checks: Vec::new(),
            has_moved: false,
        };
        let mut seen = HashSet::new();
        for start in function.blocks() {
            walk.forget();
            let mut next = Some(start);
            while let Some(block) = next.filter(|&block| seen.insert(block)) {
                next = walk.through(block);
            }
        }
        if walk.has_moved {
            function.run_passes("dse", None)?;
        }
    }
    Ok(())
}

struct Walk {
    inputs: Inputs,
    /// Those that could move to where the walk is.
    stores: Vec<Value>,
    /// The checks that they would pass.
    checks: Vec<Check>,
    has_moved: bool,
}

struct Check {
    from: Block,
    panic: Block,
    /// How many of the stores come before it.
    stores: usize,
}

impl Walk {
    fn forget(&mut self) {
        self.stores.clear();
        self.checks.clear();
    }

    /// Returns the block that the stores could move on to.
    fn through(&mut self, block: Block) -> Option<Block> {
        for instruction in block.instructions() {
            if self.inputs.read_by(instruction).is_some() {
                self.move_below(instruction);
            } else if is_plain_store(instruction) {
                if self.stores.len() == MOST_STORES {
                    self.forget();
                }
                self.stores.push(instruction);
            } else if instruction.may_touch_memory() {
                self.forget();
            }
        }
        let [first, second] = block.successors()[..] else {
            return None;
        };
        let ways = [(first, second), (second, first)];
        if self.stores.iter().copied().all(stores_zero)
            && let Some(&(_, join)) = ways
                .iter()
                .find(|(side, join)| only_adds_zeros(*side, *join))
        {
            return Some(join);
        }
        let (next, panic) = ways.into_iter().find(|&(next, other)| {
            next.predecessors().count() == 1 && !next.is_dead_end() && other.is_dead_end()
        })?;
        self.checks.push(Check {
            from: block,
            panic,
            stores: self.stores.len(),
        });
        Some(next)
    }

    fn move_below(&mut self, load: Value) {
        self.checks.retain(|check| check.stores > 0);
        if self.checks.is_empty() {
            return;
        }
        for check in self.checks.drain(..) {
            let is_shared = check.panic.predecessors().count() > 1;
            let edge = check.from.split_edge(check.panic);
            if is_shared {
                // `ptxas` would predicate so short a block, and every thread would issue its stores.
                let builder = IrBuilder::before(edge.terminator());
                builder.assembly(load.ty().context().void(), "membar.cta;", "", &[]);
            }
            copy_before(&self.stores[..check.stores], edge.terminator());
        }
        let next = load.next_instruction().expect("a load ends no block");
        let moved = copy_before(&self.stores, next);
        for store in std::mem::replace(&mut self.stores, moved) {
            store.erase();
        }
        self.has_moved = true;
    }
}

fn copy_before(stores: &[Value], place: Value) -> Vec<Value> {
    let builder = IrBuilder::before(place);
    stores
        .iter()
        .map(|&store| builder.repeat(store, &[]))
        .collect()
}

fn is_plain_store(instruction: Value) -> bool {
    instruction.opcode() == Opcode::STORE && instruction.is_plain_access()
}

fn stores_zero(instruction: Value) -> bool {
    is_plain_store(instruction) && instruction.operand(0).is_zero()
}

/// Whether `side` is a detour on the way to `join` that stores zeros alone, whose order is all one.
fn only_adds_zeros(side: Block, join: Block) -> bool {
    let is_harmless = |step: Value| stores_zero(step) || !step.may_touch_memory();
    side.successors() == [join]
        && side.predecessors().count() == 1
        && join.predecessors().count() == 2
        && side.instructions().into_iter().all(is_harmless)
}
