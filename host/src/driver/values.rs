//! What goes into and comes out of the driver's calls.

use super::{ContextHandle, FunctionHandle, ModuleHandle};

/// An address as kernels see it.
pub(crate) type DevicePtr = u64;

pub(crate) type HostFn = Box<dyn FnOnce() + Send>;

/// What not every driver or GPU has. Calls that need a missing one fail with `NOT_SUPPORTED`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Features {
    pub pools: bool,
    pub green_contexts: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct EventFlags {
    pub timing: bool,
    /// `event_synchronize` sleeps instead of spinning.
    pub blocking: bool,
}

/// The two ends of a copy.
///
/// CUDA may finish with pageable host memory before the call returns, but does not promise to.
/// The emulator uses it as late as it can.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Transfer {
    ToDevice {
        from: *const u8,
        to: DevicePtr,
    },
    ToHost {
        from: DevicePtr,
        to: *mut u8,
    },
    OnDevice {
        from: DevicePtr,
        to: DevicePtr,
    },
    /// Between two contexts of one machine.
    Peer {
        from: DevicePtr,
        from_context: ContextHandle,
        to: DevicePtr,
        to_context: ContextHandle,
    },
}

/// A copy of `rows` rows. A pitch is the bytes from one row's start to the next's.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Copy2d {
    pub transfer: Transfer,
    pub from_pitch: usize,
    pub to_pitch: usize,
    pub row_bytes: usize,
    pub rows: usize,
}

/// The element that a fill repeats.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Fill {
    U8(u8),
    U16(u16),
    U32(u32),
}

#[derive(Clone, Debug, Default)]
pub(crate) struct JitOptions {
    /// 0 to 4.
    pub optimization: Option<u32>,
    pub max_registers: Option<u32>,
    pub line_info: bool,
    pub debug_info: bool,
    /// Puts each kernel's registers and memory in the log.
    pub verbose: bool,
}

pub(crate) struct LoadedModule {
    pub handle: ModuleHandle,
    pub log: String,
}

/// Where a parameter lies in [`Launch::params`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ParamSlot {
    pub offset: usize,
    pub size: usize,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Launch<'a> {
    pub function: FunctionHandle,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub shared_bytes: u32,
    pub cluster: Option<[u32; 3]>,
    pub cooperative: bool,
    /// Each parameter at its alignment, and no padding after the last. Copied before the call
    /// returns.
    pub params: &'a [u8],
}

/// A set of SMs, laid out as a `CUdevResource`.
#[derive(Clone, Debug)]
#[repr(C)]
pub(crate) struct SmResource {
    pub(super) kind: u32,
    pub(super) private: [u32; 23],
    pub(super) sm_count: u32,
    pub(super) reserved: [u32; 11],
}

impl SmResource {
    pub(super) const EMPTY: Self = Self {
        kind: 0,
        private: [0; 23],
        sm_count: 0,
        reserved: [0; 11],
    };

    pub(crate) fn sm_count(&self) -> u32 {
        self.sm_count
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct SplitRequest {
    /// The least size of a group. The driver rounds it up.
    pub group_sms: u32,
    /// The most groups to make. All other SMs go to the remainder.
    pub max_groups: u32,
    /// `IGNORE_SM_COSCHEDULING`: smaller groups, at the cost of large clusters.
    pub fine: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct SmSplit {
    pub groups: Vec<SmResource>,
    pub remainder: Option<SmResource>,
}

/// Counts of what exists on one emulated GPU, for leak tests.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct LiveObjects {
    pub contexts: usize,
    pub green_contexts: usize,
    pub streams: usize,
    pub events: usize,
    pub modules: usize,
    pub graphs: usize,
    pub pools: usize,
    /// Device, managed, pinned and registered, less those with a free queued.
    pub allocations: usize,
}

/// The values of `CUdevice_attribute` that this layer reads.
pub(crate) mod attribute {
    pub(crate) const MULTIPROCESSOR_COUNT: i32 = 16;
    pub(crate) const MEMORY_POOLS_SUPPORTED: i32 = 115;
}
