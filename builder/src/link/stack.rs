//! How deep each kernel's stack can get.

use std::collections::{HashMap, HashSet};

use super::{
    call_graph::{CallGraph, find_cycle},
    diagnostic::{Diagnostic, demangle},
    program::Program,
};
use crate::llvm::Value;

/// A guess at the registers that `ptxas` saves on the stack at each call.
const CALL_BYTES: u64 = 128;
/// What CUDA gives unless it is asked for more.
const DEFAULT_BYTES: u64 = 1024;
/// Room for going round a cycle a few times.
const RECURSION_BYTES: u64 = DEFAULT_BYTES;

/// The size of each function's own variables.
type Frames<'a> = HashMap<&'a str, u64>;

/// What each function under one kernel may call, by name, since code generation outlives handles.
pub(super) struct Calls {
    callees: HashMap<String, Vec<String>>,
    pub is_bounded: bool,
    has_indirect_calls: bool,
}

impl Calls {
    /// A call through a pointer may reach any function of that type whose address the kernel sees.
    pub fn new(graph: &CallGraph, kernel: Value, reachable: &[Value]) -> Self {
        let mentioned: HashSet<Value> = reachable
            .iter()
            .flat_map(|&global| graph.mentions(global))
            .copied()
            .collect();
        let functions = reachable
            .iter()
            .copied()
            .filter(|global| global.is_function());
        let pointed_to = Vec::from_iter(
            functions
                .clone()
                .filter(|function| mentioned.contains(function)),
        );
        let edges = |function| {
            let fits = |target: &&Value| {
                graph
                    .indirect_calls(function)
                    .contains(&target.value_type())
            };
            [
                graph.callees(function),
                pointed_to.iter().filter(fits).copied().collect(),
            ]
            .concat()
        };
        let names = |function: Value| {
            (
                function.name(),
                edges(function).into_iter().map(Value::name).collect(),
            )
        };
        Self {
            has_indirect_calls: (functions.clone())
                .any(|function| !graph.indirect_calls(function).is_empty()),
            callees: functions.map(names).collect(),
            is_bounded: find_cycle(kernel, &edges, &mut HashSet::new()).is_none(),
        }
    }

    /// The bytes along the deepest calls that enter no function twice.
    pub fn deepest(&self, kernel: &str, frames: &Frames) -> u64 {
        self.depth(kernel, frames, 0, &mut HashMap::new())
    }

    /// With a cycle, `ptxas` cannot size the stack, and leaves it to the context's limit. All of
    /// `core::fmt` is such a cycle, and printing a float alone needs more than the default.
    pub fn to_reserve(&self, kernel: &str, frames: &Frames) -> Option<u64> {
        let bytes = self.depth(kernel, frames, CALL_BYTES, &mut HashMap::new());
        if !self.is_bounded {
            return Some((bytes + RECURSION_BYTES).next_multiple_of(1024));
        }
        // PTX has fewer types to tell the targets of a pointer apart, so `ptxas` may see a cycle.
        (self.has_indirect_calls && bytes > DEFAULT_BYTES).then(|| bytes.next_multiple_of(1024))
    }

    fn depth<'a>(
        &'a self,
        function: &'a str,
        frames: &Frames,
        per_call: u64,
        known: &mut HashMap<&'a str, u64>,
    ) -> u64 {
        if let Some(&bytes) = known.get(function) {
            return bytes;
        }
        known.insert(function, 0);
        let below = self.callees[function]
            .iter()
            .map(|callee| per_call + self.depth(callee, frames, per_call, known));
        let bytes = frames.get(function).unwrap_or(&0) + below.max().unwrap_or(0);
        known.insert(function, bytes);
        bytes
    }
}

/// Cycles through pointers are left out: nearly all of them only seem possible.
pub(super) fn recursion_warning(
    program: &Program,
    graph: &CallGraph,
    kernel: Value,
    reachable: &[Value],
) -> Option<String> {
    let mut done = HashSet::new();
    let edges = |function| graph.callees(function);
    let cycle = reachable
        .iter()
        .find_map(|&start| find_cycle(start, &edges, &mut done))?;
    let call = graph
        .calls(*cycle.last()?)
        .iter()
        .find(|call| call.callee() == Some(cycle[0]))?;
    let symbol = cycle[0]
        .definition()
        .and_then(|place| place.function_symbol(program.module.context()));
    let recursive = demangle(&symbol.unwrap_or(cycle[0].name()));
    let title = format!(
        "the stack of the kernel `{}` has no bound, because `{recursive}` is recursive",
        kernel.name()
    );
    let warning = Diagnostic::new(title)
        .at_user_of(*call, program.sources)
        .note("a thread that overflows its stack ends all CUDA work in the process")
        .help("use a loop; or raise the device's stack limit to cover the deepest call, and set `Builder::allow_recursion`");
    Some(warning.warning())
}

/// Reads the size of each `__local_depot`, from the text as LLVM lays it out.
pub(super) fn frames(ptx: &str) -> Frames<'_> {
    let mut frames = HashMap::new();
    let mut function = "";
    for line in ptx.lines() {
        if line.starts_with('.') && (line.contains(".func ") || line.contains(".entry ")) {
            let head = line.rsplit_once('(').map_or(line, |(head, _)| head);
            function = head.rsplit(' ').next().unwrap_or(head);
        } else if line.starts_with("\t.local") {
            let size = line
                .split(['[', ']'])
                .nth(1)
                .and_then(|size| size.parse::<u64>().ok());
            *frames.entry(function).or_default() += size.unwrap_or(0);
        }
    }
    frames
}
