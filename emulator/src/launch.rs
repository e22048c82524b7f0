//! What a launch is asked to do, and what it did.

use std::sync::atomic::AtomicBool;
use std::time::Duration;

use crate::limits;

/// One launch of a kernel. Start from [`Launch::new`], and set what differs.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Launch<'a> {
    /// Blocks in the grid.
    pub grid: [u32; 3],
    /// Threads in a block.
    pub block: [u32; 3],
    /// The parameters, each at its offset in the kernel's signature.
    pub parameters: &'a [u8],
    /// Dynamic shared memory for each block, in bytes.
    pub shared_bytes: u32,
    /// Blocks in a cluster. `None` takes the kernel's `.reqnctapercluster`, or else one block.
    pub cluster: Option<[u32; 3]>,
    /// Whether all blocks must be resident at once, so that the grid can synchronise.
    pub cooperative: bool,
    /// The SMs to run on, which blocks take in turn and read from `%smid`. Empty means all.
    pub sms: &'a [u32],
    /// Shuffles the schedule. The launch then runs on one core, and the same seed replays it.
    pub seed: Option<u64>,
    /// The most warp instructions to run.
    pub fuel: Option<u64>,
    /// The most steps of one block, which ends an endless loop sooner. A step is a warp instruction,
    /// or one lane's checked atomic or volatile access, which takes about as long.
    pub block_fuel: Option<u64>,
    /// How long threads that all spin on unchanging memory wait for the host or another launch to
    /// write it, before that counts as a deadlock.
    pub patience: Duration,
    /// The stack that a thread may use for recursion and `alloca`, in bytes.
    pub stack_bytes: u32,
    /// The size of the heap behind `malloc`, in bytes.
    pub heap_bytes: u64,
    /// The most host threads to use. `None` means one for each core.
    pub cores: Option<usize>,
    /// Ends the launch with [`Error::Cancelled`](crate::Error::Cancelled) soon after it is set.
    pub cancel: Option<&'a AtomicBool>,
}

impl<'a> Launch<'a> {
    /// A plain launch on all SMs, with no limit on fuel.
    pub fn new(grid: [u32; 3], block: [u32; 3], parameters: &'a [u8]) -> Self {
        Self {
            grid,
            block,
            parameters,
            shared_bytes: 0,
            cluster: None,
            cooperative: false,
            sms: &[],
            seed: None,
            fuel: None,
            block_fuel: None,
            patience: Duration::from_secs(30),
            stack_bytes: limits::STACK_BYTES,
            heap_bytes: 8 << 20,
            cores: None,
            cancel: None,
        }
    }
}

/// The work that a launch did.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Work {
    /// Blocks run.
    pub blocks: u64,
    /// Instructions run, counting one for all the threads of a warp that ran it together.
    pub warp_instructions: u64,
}
