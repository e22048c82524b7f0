//! The sizes past which the emulator refuses at once.

/// Threads in a block.
pub const BLOCK_THREADS: u32 = 1024;
/// Blocks in a cluster.
pub const CLUSTER_BLOCKS: u32 = 16;
/// Blocks in one launch.
pub const GRID_BLOCKS: u64 = 1 << 28;
/// Threads in one launch.
pub const GRID_THREADS: u64 = 1 << 34;
/// Static and dynamic shared memory of a block together, in bytes.
pub const SHARED_BYTES: u32 = 227 * 1024;
/// Shared variables that one kernel uses.
pub const SHARED_VARIABLES: usize = 500;
/// A thread's stack, in bytes.
pub const STACK_BYTES: u32 = 512 * 1024;
/// Calls in progress in one thread.
pub const CALL_DEPTH: usize = 8192;
/// A kernel's parameters, in bytes.
pub const PARAMETER_BYTES: usize = 32764;
/// Instructions in a kernel and its callees.
pub const INSTRUCTIONS: usize = 1 << 21;
/// Distinct constants, plus registers that live across a branch or call, in a kernel and its callees.
pub const REGISTERS: usize = 65_000;
/// Host memory for the registers and stacks of a launch's running threads, in bytes.
pub const THREAD_STATE_BYTES: u64 = 4 << 30;
/// What one launch prints, in bytes. The rest is dropped, as on a GPU whose print buffer is full.
pub const PRINTED_BYTES: usize = 64 << 20;
