//! Adds up each kernel's memory, and refuses a kernel that no GPU could load.

use std::collections::{HashMap, HashSet};

use super::{
    call_graph::{CallGraph, find_cycle},
    diagnostic::{Diagnostic, Outcome, refuse},
    program::Program,
};
use crate::{
    KernelResources,
    llvm::{Module, Value, space},
};

const MAX_STATIC_SHARED: u64 = 48 << 10;
const MAX_CONSTANT: u64 = 64 << 10;
const MAX_LOCAL: u64 = 512 << 10;
const MAX_PARAMETERS: u64 = 32_764;
/// More needs PTX 8.1.
const MAX_OLD_PARAMETERS: u64 = 4096;

/// What the IR says. Stack frames are known only after code generation.
pub(super) struct Usage(Vec<KernelUsage>);

struct KernelUsage {
    resources: KernelResources,
    /// What each function may call, or `None` if that has a cycle.
    callees: Option<HashMap<String, Vec<String>>>,
    too_much_stack: Diagnostic,
}

impl Usage {
    pub fn measure(program: &mut Program) -> Outcome<Self> {
        let module = program.module;
        let graph = CallGraph::new(module);
        let mut errors = Vec::new();
        let mut kernels = Vec::new();
        for function in Vec::from_iter(program.entries().map(|(_, function)| function)) {
            let name = function.name();
            let about = |problem: String| {
                Diagnostic::new(format!("the kernel `{name}` {problem}")).at(function.definition())
            };
            let reachable = graph.reachable(function);
            let shared_bytes = total_size(module, &reachable, space::SHARED);
            if shared_bytes > MAX_STATIC_SHARED {
                errors.push(
                    about(format!("uses {shared_bytes} bytes of static shared memory, and the limit is {MAX_STATIC_SHARED}"))
                        .help("use less, or use dynamic shared memory, of which recent GPUs allow more")
                        .error(),
                );
            }
            let parameter_bytes = parameter_bytes(module, function);
            if parameter_bytes > MAX_PARAMETERS {
                errors.push(
                    about(format!("takes {parameter_bytes} bytes of parameters, and the limit is {MAX_PARAMETERS}"))
                        .help("pass large values in a buffer")
                        .error(),
                );
            } else if parameter_bytes > MAX_OLD_PARAMETERS {
                program.ptx_version = program.ptx_version.max(81);
            }
            program
                .warnings
                .extend(recursion_warning(program, &graph, function, &reachable));
            kernels.push(KernelUsage {
                callees: callees(&graph, function, &reachable),
                too_much_stack: about(format!(
                    "needs more than the {MAX_LOCAL} bytes of stack that a thread can have"
                )),
                resources: KernelResources {
                    name,
                    arch: program.arch,
                    shared_bytes,
                    local_bytes: None,
                    registers: None,
                    spill_bytes: None,
                },
            });
        }
        let constant_bytes = total_size(module, &module.variables(), space::CONSTANT);
        if constant_bytes > MAX_CONSTANT {
            errors.push(
                Diagnostic::new(format!("the kernels use {constant_bytes} bytes of constant memory, and the limit is {MAX_CONSTANT}"))
                    .help("keep large tables in plain statics, which are in global memory")
                    .error(),
            );
        }
        refuse(errors).map(|()| Self(kernels))
    }

    pub fn with_stack_frames(self, ptx: &str) -> Outcome<Vec<KernelResources>> {
        let frames = stack_frames(ptx);
        let finish = |KernelUsage {
                          mut resources,
                          callees,
                          too_much_stack,
                      }| {
            let name = &resources.name;
            resources.local_bytes =
                callees.map(|callees| deepest(name, &callees, &frames, &mut HashMap::new()));
            match resources.local_bytes.or(frames.get(name.as_str()).copied()) {
                Some(bytes) if bytes > MAX_LOCAL => Err(too_much_stack
                    .note(format!("it needs {bytes}"))
                    .help("keep large arrays in a buffer")
                    .error()),
                _ => Ok(resources),
            }
        };
        self.0.into_iter().map(finish).collect()
    }
}

fn total_size(module: Module, globals: &[Value], space: u32) -> u64 {
    let counts =
        |global: &&Value| global.ty().address_space() == Some(space) && !global.is_declaration();
    let mut variables = Vec::from_iter(globals.iter().filter(counts));
    // `ptxas` places the most aligned first.
    variables.sort_by_key(|variable| std::cmp::Reverse(variable.alignment()));
    variables.into_iter().fold(0, |end: u64, variable| {
        end.next_multiple_of(variable.alignment().max(1).into())
            + module.size_of(variable.value_type())
    })
}

fn parameter_bytes(module: Module, kernel: Value) -> u64 {
    kernel
        .parameters()
        .into_iter()
        .enumerate()
        .fold(0, |end: u64, (index, parameter)| {
            let ty = kernel.by_value_type(index).unwrap_or(parameter.ty());
            end.next_multiple_of(module.align_of(ty).into()) + module.size_of(ty)
        })
}

fn direct_callees(graph: &CallGraph, function: Value) -> Vec<Value> {
    graph
        .calls(function)
        .iter()
        .filter_map(|call| call.callee())
        .collect()
}

/// A call through a pointer may reach any function of that type whose address the kernel can see.
fn callees(
    graph: &CallGraph,
    kernel: Value,
    reachable: &[Value],
) -> Option<HashMap<String, Vec<String>>> {
    let mentioned = reachable
        .iter()
        .flat_map(|&global| graph.mentions(global))
        .copied();
    let pointed_to: HashSet<Value> = mentioned.filter(|global| global.is_function()).collect();
    let edges = |function| {
        let fits = |target: &&Value| {
            graph
                .indirect_calls(function)
                .contains(&target.value_type())
        };
        [
            direct_callees(graph, function),
            pointed_to.iter().filter(fits).copied().collect(),
        ]
        .concat()
    };
    let mut functions = HashSet::new();
    if find_cycle(kernel, &edges, &mut functions).is_some() {
        return None;
    }
    let names = |function: Value| {
        (
            function.name(),
            edges(function).into_iter().map(Value::name).collect(),
        )
    };
    Some(functions.into_iter().map(names).collect())
}

fn recursion_warning(
    program: &Program,
    graph: &CallGraph,
    kernel: Value,
    reachable: &[Value],
) -> Option<String> {
    let mut done = HashSet::new();
    let edges = |function| direct_callees(graph, function);
    let cycle = reachable
        .iter()
        .find_map(|&start| find_cycle(start, &edges, &mut done))?;
    let last = *cycle.last()?;
    let call = graph
        .calls(last)
        .iter()
        .find(|call| call.callee() == Some(cycle[0]))?;
    let context = program.module.context();
    let symbol = cycle[0]
        .definition()
        .and_then(|place| place.function_symbol(context));
    let recursive = super::diagnostic::demangle(&symbol.unwrap_or(cycle[0].name()));
    let title = format!(
        "the stack of the kernel `{}` has no bound, because `{recursive}` is recursive",
        kernel.name()
    );
    let warning = Diagnostic::new(title)
        .at_user_of(*call, program.sources)
        .note("a thread that overflows its stack ends all CUDA work in the process")
        .help("use a loop, or make sure that the device's stack size (1 KiB by default) covers the deepest call");
    Some(warning.warning())
}

fn deepest<'a>(
    function: &'a str,
    callees: &'a HashMap<String, Vec<String>>,
    frames: &HashMap<&str, u64>,
    known: &mut HashMap<&'a str, u64>,
) -> u64 {
    if let Some(&bytes) = known.get(function) {
        return bytes;
    }
    let below = callees[function]
        .iter()
        .map(|callee| deepest(callee, callees, frames, known))
        .max();
    let bytes = frames.get(function).unwrap_or(&0) + below.unwrap_or(0);
    known.insert(function, bytes);
    bytes
}

/// The size of each function's `__local_depot`, from the text as LLVM lays it out.
fn stack_frames(ptx: &str) -> HashMap<&str, u64> {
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
