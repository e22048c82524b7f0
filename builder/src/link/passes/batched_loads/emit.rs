//! Writes the batched loop.
//!
//! Past a check that will fail, a value may be poison. So each condition is frozen: the first that
//! fails, in the source's order, is a true one, and decides whatever the others hold.

use std::collections::HashMap;

use super::{
    chain::{Branch, Chain, Step},
    plan::{Event, Plan, Stage},
    stride,
};
use crate::{
    link::inputs::Input,
    llvm::{Block, Comparison, IrBuilder, Module, Opcode, Value},
};

const ALIAS_SCOPE: &str = "llvm.experimental.noalias.scope.decl";

/// A larger one is a step backwards.
const LARGEST_STRIDE: u64 = u32::MAX as u64;

pub(super) fn batched_loop(module: Module, plan: &Plan) {
    let (head, latch) = (plan.chain.head, plan.chain.latch);
    let Some(before) = head.predecessors().find(|&block| block != latch) else {
        return;
    };
    let function = head.terminator().function();
    let (top, fallback) = (function.append_block(), function.append_block());
    let mut emitter = Emitter {
        module,
        plan,
        function,
        fallback,
        all_pass: fixed_checks_pass(&plan.chain, before),
        block: top,
        strides: stride::find_all(module, &plan.chain),
        copies: HashMap::new(),
        goes_on: HashMap::new(),
    };
    before.redirect(head, top);
    IrBuilder::at_end(module.context(), fallback).branch(head);
    let mut phis = Vec::new();
    for phi in head.phis() {
        let entering = [(phi.incoming_from(before), before)];
        phis.push((phi, emitter.builder().phi(phi.ty(), &entering)));
    }
    let first_iteration = phis.iter().map(|&(phi, copy)| ((0, phi), copy));
    emitter.copies.extend(first_iteration);

    let reached = emitter.find_what_runs();
    for stage in 0..=plan.last_stage {
        emitter.stage(stage, &reached);
    }
    (0..plan.iterations).for_each(|iteration| emitter.finish(iteration));
    for &(phi, copy) in &phis {
        copy.add_incoming(emitter.value(plan.iterations, phi), emitter.block);
    }
    emitter.builder().branch(top);

    for (phi, copy) in phis {
        let incoming = [(copy, fallback), (phi.incoming_from(latch), latch)];
        phi.replace_with(IrBuilder::before(phi).phi(phi.ty(), &incoming));
    }
}

/// Makes the checks that are the same in every iteration once, in the block `before` the loop.
fn fixed_checks_pass(chain: &Chain, before: Block) -> Value {
    let builder = IrBuilder::before(before.terminator());
    let truth = before.terminator().ty().context().int(1);
    let mut all_pass = truth.constant(1);
    for step in &chain.steps {
        if let Step::Check(check) = step
            && !chain.computes(check.condition)
        {
            let inverted = truth.constant((!check.stays_if).into());
            let stays = builder.binary(Opcode::XOR, check.condition, inverted);
            all_pass = builder.select(all_pass, stays, truth.zero());
        }
    }
    builder.freeze(all_pass)
}

struct Emitter<'a> {
    module: Module,
    plan: &'a Plan<'a>,
    function: Value,
    /// Leads to the original loop.
    fallback: Block,
    /// Of the checks so far.
    all_pass: Value,
    /// Every later block of the batch is reached through this one.
    block: Block,
    strides: HashMap<Value, u64>,
    /// By iteration and original.
    copies: HashMap<(usize, Value), Value>,
    /// Whether the loop gets past an exit, by iteration and the exit's block.
    goes_on: HashMap<(usize, Block), Value>,
}

/// A load that is about to be made.
struct Load {
    iteration: usize,
    original: Value,
    address: Value,
    reached: Value,
}

impl Emitter<'_> {
    fn builder(&self) -> IrBuilder {
        IrBuilder::at_end(self.module.context(), self.block)
    }

    fn truth(&self, value: bool) -> Value {
        self.module.context().int(1).constant(value.into())
    }

    fn and(&self, first: Value, second: Value) -> Value {
        self.builder().select(first, second, self.truth(false))
    }

    /// What `original` is in `iteration`. It is computed here if it has not been yet.
    fn value(&mut self, iteration: usize, original: Value) -> Value {
        let chain = &self.plan.chain;
        if let Some(&copy) = self.copies.get(&(iteration, original)) {
            return copy;
        }
        if original.opcode() == Opcode::PHI && original.block() == chain.head {
            return self.value(iteration - 1, original.incoming_from(chain.latch));
        }
        if !chain.computes(original) {
            return original;
        }
        let operands = original.operands().into_iter();
        let operands = Vec::from_iter(operands.map(|operand| self.value(iteration, operand)));
        let copy = self.builder().repeat(original, &operands);
        self.copies.insert((iteration, original), copy);
        copy
    }

    fn stays(&mut self, iteration: usize, branch: Branch) -> Value {
        let condition = self.value(iteration, branch.condition);
        let inverted = self.truth(!branch.stays_if);
        self.builder().binary(Opcode::XOR, condition, inverted)
    }

    /// For each event, whether the loop gets that far, if no check fails.
    fn find_what_runs(&mut self) -> Vec<Value> {
        let mut running = self.truth(true);
        let mut reached = Vec::new();
        for &(iteration, event) in &self.plan.events {
            reached.push(running);
            if let Event::Exit(exit) = event {
                let stays = self.stays(iteration, exit);
                running = self.builder().freeze(self.and(running, stays));
                self.goes_on.insert((iteration, exit.from), running);
            }
        }
        reached
    }

    fn stage(&mut self, now: Stage, reached: &[Value]) {
        let mut all_pass = self.all_pass;
        let (chain, mut loads) = (&self.plan.chain, Vec::new());
        for (&(iteration, event), &reached) in self.plan.events.iter().zip(reached) {
            let passes = match event {
                Event::Check(stage, check) if stage == now && chain.computes(check.condition) => {
                    let stays = self.stays(iteration, check);
                    let stays = self.builder().freeze(stays);
                    self.builder().select(reached, stays, self.truth(true))
                }
                Event::Load(stage, original, within) if stage == now => {
                    let (address, passes) = match within {
                        Some(input) => self.early_address(iteration, original, input, reached),
                        None => (self.value(iteration, original.operand(0)), self.truth(true)),
                    };
                    loads.push(Load {
                        iteration,
                        original,
                        address,
                        reached,
                    });
                    passes
                }
                _ => continue,
            };
            all_pass = self.and(all_pass, passes);
        }
        self.all_pass = all_pass;
        // A branch after each stage would let `ptxas` sink the loads that are used only past it.
        if now == self.plan.last_stage {
            self.go_on_if(self.all_pass, self.fallback);
            self.all_pass = self.truth(true);
        }
        for group in loads.chunk_by(|a, b| a.reached == b.reached) {
            self.load(group);
        }
    }

    /// Where a load that goes ahead of a check reads, and whether it is safe to.
    fn early_address(
        &mut self,
        iteration: usize,
        load: Value,
        input: &Input,
        reached: Value,
    ) -> (Value, Value) {
        let is_usable = |&stride: &u64| {
            stride <= LARGEST_STRIDE && stride.is_multiple_of(load.alignment().into())
        };
        let stride = self.strides.get(&load.operand(0)).copied();
        if let Some(stride) = stride.filter(is_usable) {
            // One test serves the whole batch. At the buffer's end, the original loop finishes.
            let first = self.value(0, load.operand(0));
            let span = stride * (self.plan.iterations as u64 - 1);
            let (first, passes) = self.test_address(load, first, span, input);
            let address = self.builder().offset(first, stride * iteration as u64);
            return (address, passes);
        }
        let address = self.value(iteration, load.operand(0));
        let (address, passes) = self.test_address(load, address, 0, input);
        let passes = self.builder().select(reached, passes, self.truth(true));
        (address, passes)
    }

    /// `address` with no poison, and whether `load` stays within `input` from there to `span` further.
    fn test_address(
        &self,
        load: Value,
        address: Value,
        span: u64,
        input: &Input,
    ) -> (Value, Value) {
        let (builder, word) = (self.builder(), self.module.context().int(64));
        let number = |pointer| builder.cast(Opcode::PTR_TO_INT, pointer, word);
        let less = |left, right| builder.compare(Comparison::UNSIGNED_LESS, left, right);
        let times = |bytes, &length| builder.binary(Opcode::MUL, bytes, length);

        let bytes = (input.lengths.iter()).fold(word.constant(input.element_size), times);
        let overhang = word.constant(span + self.module.size_of(load.ty()).saturating_sub(1));
        let limit = builder.binary(Opcode::SUB, bytes, overhang);
        let limit = builder.select(less(overhang, bytes), limit, word.zero());

        let offset = builder.binary(Opcode::SUB, number(address), number(input.start));
        let offset = builder.freeze(offset);
        let low_bits = builder.binary(
            Opcode::AND,
            builder.binary(Opcode::OR, offset, number(input.start)),
            word.constant(u64::from(load.alignment()) - 1),
        );
        let is_aligned = builder.compare(Comparison::EQUAL, low_bits, word.zero());
        let passes = builder.binary(Opcode::AND, less(offset, limit), is_aligned);
        (builder.offset_by(input.start, offset), passes)
    }

    /// Makes loads that are reached together. `ptxas` turns the branch into a predicate.
    fn load(&mut self, group: &[Load]) {
        let (skipped_from, after) = (self.block, self.function.append_block());
        self.go_on_if(self.and(self.all_pass, group[0].reached), after);
        let at_end = IrBuilder::at_end(self.module.context(), after);
        for load in group {
            let ty = load.original.ty();
            let copy = self.builder().load(ty, load.address);
            copy.set_alignment(load.original.alignment());
            copy.set_location(load.original.location());
            let value = at_end.phi(ty, &[(copy, self.block), (ty.zero(), skipped_from)]);
            self.copies.insert((load.iteration, load.original), value);
        }
        self.builder().branch(after);
        self.block = after;
    }

    /// Does what is left of an iteration, now that its checks have passed.
    fn finish(&mut self, iteration: usize) {
        for &step in &self.plan.chain.steps {
            match step {
                Step::Work(work) if !work.calls_named(ALIAS_SCOPE) => {
                    _ = self.value(iteration, work)
                }
                Step::Exit(exit) => {
                    for phi in exit.out.phis() {
                        let leaving = self.value(iteration, phi.incoming_from(exit.from));
                        phi.add_incoming(leaving, self.block);
                    }
                    self.go_on_if(self.goes_on[&(iteration, exit.from)], exit.out);
                }
                Step::Work(_) | Step::Check(_) => {}
            }
        }
    }

    fn go_on_if(&mut self, condition: Value, otherwise: Block) {
        let next = self.function.append_block();
        self.builder().branch_if(condition, next, otherwise);
        self.block = next;
    }
}
