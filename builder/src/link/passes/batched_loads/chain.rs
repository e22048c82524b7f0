//! A loop whose body is one path, from which branches only lead out.

use crate::llvm::{Block, Opcode, Value};

pub(super) struct Chain {
    pub head: Block,
    pub latch: Block,
    /// The body without the head's phis, in order.
    pub steps: Vec<Step>,
    blocks: Vec<Block>,
}

#[derive(Clone, Copy)]
pub(super) enum Step {
    Work(Value),
    /// A branch to a panic.
    Check(Branch),
    /// A branch to the code after the loop.
    Exit(Branch),
}

#[derive(Clone, Copy)]
pub(super) struct Branch {
    pub condition: Value,
    /// The value of the condition with which the loop goes on.
    pub stays_if: bool,
    pub from: Block,
    pub out: Block,
}

impl Chain {
    pub fn find(head: Block, latch: Block) -> Option<Self> {
        let mut blocks = vec![latch];
        while let Some(&block) = blocks.last().filter(|&&block| block != head) {
            let [before] = Vec::from_iter(block.predecessors())[..] else {
                return None;
            };
            blocks.push(before);
        }
        blocks.reverse();

        let mut steps = Vec::new();
        for (index, &block) in blocks.iter().enumerate() {
            let mut body = block.instructions();
            let terminator = body.pop()?;
            let phis = block.phis().len();
            if terminator.opcode() != Opcode::BRANCH || (block != head && phis > 0) {
                return None;
            }
            steps.extend(body[phis..].iter().copied().map(Step::Work));
            if let [if_true, if_false] = block.successors()[..] {
                let stays_if = if_true == blocks[(index + 1) % blocks.len()];
                let branch = Branch {
                    condition: terminator.operand(0),
                    stays_if,
                    from: block,
                    out: if stays_if { if_false } else { if_true },
                };
                steps.push(if branch.out.is_dead_end() {
                    Step::Check(branch)
                } else {
                    Step::Exit(branch)
                });
            }
        }
        Some(Self {
            head,
            latch,
            steps,
            blocks,
        })
    }

    pub fn work(&self) -> impl Iterator<Item = Value> {
        self.steps.iter().filter_map(|step| match step {
            Step::Work(instruction) => Some(*instruction),
            _ => None,
        })
    }

    /// Whether `value` may differ between iterations.
    pub fn computes(&self, value: Value) -> bool {
        value.is_instruction() && self.blocks.contains(&value.block())
    }

    pub fn exits(&self) -> impl Iterator<Item = Branch> {
        self.steps.iter().filter_map(|step| match step {
            Step::Exit(branch) => Some(*branch),
            _ => None,
        })
    }
}
