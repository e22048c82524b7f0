//! Unrolls the loops that keep a small array out of registers.
//!
//! An array on the stack goes to registers only once every index into it is a constant. LLVM weighs
//! a loop by its size alone, and leaves a large one rolled at the price of local memory.

use std::collections::{HashMap, HashSet};
use std::ffi::c_void;

use crate::{
    link::{diagnostic::Outcome, program::Program},
    llvm::{Block, Context, Opcode, Value, llvm_functions},
};

/// A thread has 255 registers.
const LARGEST_ARRAY: u64 = 1024;

/// Unrolling one loop can make the indices of another array constant.
const ROUNDS: usize = 3;

const UNROLL: &str = "function(loop(loop-rotate,indvars,loop-unroll-full),sroa,early-cse,\
                      instcombine<no-verify-fixpoint>,simplifycfg)";

llvm_functions! {
    fn LLVMGetBasicBlockTerminator(block: Block) -> Value;
    fn LLVMGetNumSuccessors(terminator: Value) -> u32;
    fn LLVMGetSuccessor(terminator: Value, index: u32) -> Block;
    fn LLVMGetMDKindIDInContext(context: Context, name: *const u8, len: u32) -> u32;
    fn LLVMMDStringInContext2(context: Context, text: *const u8, len: usize) -> *mut c_void;
    fn LLVMMDNodeInContext2(context: Context, operands: *const *mut c_void, count: usize) -> *mut c_void;
    fn LLVMTemporaryMDNode(context: Context, operands: *const *mut c_void, count: usize) -> *mut c_void;
    fn LLVMMetadataReplaceAllUsesWith(temporary: *mut c_void, replacement: *mut c_void);
    fn LLVMMetadataAsValue(context: Context, metadata: *mut c_void) -> Value;
    fn LLVMGetMetadata(instruction: Value, kind: u32) -> Option<Value>;
    fn LLVMSetMetadata(instruction: Value, kind: u32, node: Option<Value>);
}

pub(super) fn run(program: &mut Program) -> Outcome {
    let context = program.module.context();
    let name = "llvm.loop";
    let kind = LLVMGetMDKindIDInContext(context, name.as_ptr(), name.len() as u32);
    let mut marked_before = usize::MAX;
    for _ in 0..ROUNDS {
        let mut marks = HashSet::new();
        for function in program.module.functions() {
            for latches in loops_to_unroll(program, function) {
                let mark = unroll_mark(context);
                marks.insert(mark);
                latches
                    .into_iter()
                    .for_each(|latch| LLVMSetMetadata(latch, kind, Some(mark)));
            }
        }
        if marks.is_empty() {
            break;
        }
        program.run_target_passes(UNROLL)?;
        // What is left has no constant trip count. The mark would have it unrolled in part, at any size.
        for instruction in program.module.instructions() {
            if LLVMGetMetadata(instruction, kind).is_some_and(|mark| marks.contains(&mark)) {
                LLVMSetMetadata(instruction, kind, None);
            }
        }
        if std::mem::replace(&mut marked_before, marks.len()) == marks.len() {
            break;
        }
    }
    Ok(())
}

/// The branches back to the head of each loop whose counter indexes an array that could be promoted.
fn loops_to_unroll(program: &Program, function: Value) -> Vec<Vec<Value>> {
    let is_small_array = |&instruction: &Value| {
        instruction.opcode() == Opcode::ALLOCA
            && program.module.size_of(instruction.allocated_type()) <= LARGEST_ARRAY
    };
    let arrays = function.instructions().into_iter().filter(is_small_array);
    let heads: HashSet<Block> = arrays
        .filter_map(counters)
        .flatten()
        .map(Value::block)
        .collect();
    if heads.is_empty() {
        return Vec::new();
    }
    let blocks = function.blocks();
    let mut latches = back_edges(blocks[0]);
    blocks
        .iter()
        .filter(|block| heads.contains(block))
        .filter_map(|head| latches.remove(head))
        .collect()
}

/// The phis that every address in `array` is computed from, unless one depends on data or escapes.
fn counters(array: Value) -> Option<Vec<Value>> {
    let (mut pointers, mut indices) = (vec![array], Vec::new());
    let mut seen = HashSet::new();
    while let Some(pointer) = pointers.pop() {
        for user in pointer.users() {
            match user.opcode() {
                Opcode::GET_ELEMENT_PTR | Opcode::PHI | Opcode::SELECT if seen.insert(user) => {
                    pointers.push(user);
                    if user.opcode() == Opcode::GET_ELEMENT_PTR {
                        indices.extend(user.operands().into_iter().skip(1));
                    }
                }
                Opcode::STORE if user.operand(0) == pointer => return None,
                Opcode::CALL if !user.callee().is_some_and(is_intrinsic) => return None,
                _ => {}
            }
        }
    }
    while let Some(index) = indices.pop() {
        if index.is_constant() || !seen.insert(index) {
            continue;
        }
        match index.opcode() {
            Opcode::CALL if is_arithmetic(index) => indices.extend(index.arguments()),
            Opcode::CALL | Opcode::LOAD => return None,
            _ if index.is_argument() => return None,
            _ => indices.extend(index.operands()),
        }
    }
    Some(
        seen.into_iter()
            .filter(|value| value.opcode() == Opcode::PHI)
            .collect(),
    )
}

fn is_intrinsic(callee: Value) -> bool {
    callee.is_function() && callee.is_intrinsic()
}

fn is_arithmetic(call: Value) -> bool {
    call.callee()
        .is_some_and(|callee| is_intrinsic(callee) && !callee.name().starts_with("llvm.nvvm."))
}

/// For the head of each loop, the branches that lead back to it.
fn back_edges(entry: Block) -> HashMap<Block, Vec<Value>> {
    let mut edges = HashMap::<_, Vec<_>>::new();
    let mut is_on_path = HashMap::from([(entry, true)]);
    let mut path = vec![(entry, 0)];
    while let Some((block, next)) = path.pop() {
        let branch = LLVMGetBasicBlockTerminator(block);
        if next == LLVMGetNumSuccessors(branch) {
            is_on_path.insert(block, false);
            continue;
        }
        path.push((block, next + 1));
        let successor = LLVMGetSuccessor(branch, next);
        match is_on_path.get(&successor) {
            Some(true) => edges.entry(successor).or_default().push(branch),
            Some(false) => {}
            None => {
                is_on_path.insert(successor, true);
                path.push((successor, 0));
            }
        }
    }
    edges
}

/// `#pragma unroll`. A loop's metadata is a node that starts with itself.
fn unroll_mark(context: Context) -> Value {
    let name = "llvm.loop.unroll.full";
    let name = LLVMMDStringInContext2(context, name.as_ptr(), name.len());
    let itself = LLVMTemporaryMDNode(context, std::ptr::null(), 0);
    let operands = [itself, LLVMMDNodeInContext2(context, &name, 1)];
    let node = LLVMMDNodeInContext2(context, operands.as_ptr(), operands.len());
    LLVMMetadataReplaceAllUsesWith(itself, node);
    LLVMMetadataAsValue(context, node)
}
