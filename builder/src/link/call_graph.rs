//! Which functions and variables each kernel can reach.

use std::collections::{HashMap, HashSet};

use crate::llvm::{Module, Type, Value};

#[derive(Default)]
struct Node {
    /// Each direct call.
    calls: Vec<Value>,
    /// The signature of each call through a pointer.
    indirect_calls: Vec<Type>,
    /// What it holds or takes the address of.
    mentions: Vec<Value>,
}

pub(super) struct CallGraph(HashMap<Value, Node>);

impl CallGraph {
    pub fn new(module: Module) -> Self {
        let mut nodes = HashMap::new();
        for variable in module.variables() {
            let mut node = Node::default();
            variable
                .initializer()
                .inspect(|value| value.mentioned_globals(&mut node.mentions));
            nodes.insert(variable, node);
        }
        for function in module.functions() {
            let mut node = Node::default();
            for instruction in function.instructions() {
                let mut operands = instruction.operands();
                if let Some(callee) = instruction.callee() {
                    operands.pop();
                    if callee.is_function() {
                        node.calls
                            .extend(Some(instruction).filter(|_| !callee.is_declaration()));
                    } else if callee.as_assembly().is_none() {
                        node.indirect_calls.push(instruction.call_signature());
                    }
                }
                operands
                    .into_iter()
                    .for_each(|operand| operand.mentioned_globals(&mut node.mentions));
            }
            nodes.insert(function, node);
        }
        Self(nodes)
    }

    /// The direct calls in `function` of functions that have a body.
    pub fn calls(&self, function: Value) -> &[Value] {
        &self.0[&function].calls
    }

    /// What those calls call.
    pub fn callees(&self, function: Value) -> Vec<Value> {
        let calls = self.calls(function).iter();
        calls.filter_map(|call| call.callee()).collect()
    }

    pub fn indirect_calls(&self, function: Value) -> &[Type] {
        &self.0[&function].indirect_calls
    }

    pub fn mentions(&self, global: Value) -> &[Value] {
        &self.0[&global].mentions
    }

    /// `root`, and all that it calls or mentions, however indirectly.
    pub fn reachable(&self, root: Value) -> Vec<Value> {
        let mut found = vec![root];
        let mut seen = HashSet::from([root]);
        let mut next = 0;
        while let Some(&global) = found.get(next) {
            let callees = self.callees(global).into_iter();
            found.extend(
                callees
                    .chain(self.mentions(global).iter().copied())
                    .filter(|&other| seen.insert(other)),
            );
            next += 1;
        }
        found
    }
}

/// A cycle that `start` leads to, as its nodes in order. `done` holds nodes that lead to none.
pub(super) fn find_cycle(
    start: Value,
    edges: &impl Fn(Value) -> Vec<Value>,
    done: &mut HashSet<Value>,
) -> Option<Vec<Value>> {
    let mut path = vec![(start, edges(start))];
    let mut on_path = HashSet::from([start]);
    while let Some((node, pending)) = path.last_mut() {
        match pending.pop() {
            Some(next) if done.contains(&next) => {}
            Some(next) if on_path.insert(next) => path.push((next, edges(next))),
            Some(next) => {
                return Some(
                    path.iter()
                        .map(|step| step.0)
                        .skip_while(|&node| node != next)
                        .collect(),
                );
            }
            None => {
                done.insert(*node);
                on_path.remove(node);
                path.pop();
            }
        }
    }
    None
}
