//! NVTX ranges, which name partitions and launches in Nsight Systems and Nsight Compute.
//!
//! With no profiler attached, each hook is a check of one static.

mod injection;

use std::ffi::CString;
use std::marker::PhantomData;
use std::sync::LazyLock;

use injection::Profiler;

use crate::Stream;

static PROFILER: LazyLock<Option<Profiler>> = LazyLock::new(|| Profiler::attach(c"Olivine"));

/// The ranges around one piece of work, which end when this is dropped.
pub(crate) struct Ranges {
    profiler: &'static Profiler,
    depth: u8,
    /// Each thread has its own stack of ranges.
    _thread: PhantomData<*const ()>,
}

/// Opens a range called `name`, within one for the stream's partition if it has one.
#[inline]
#[must_use]
pub(crate) fn enter(stream: &Stream, name: &str) -> Option<Ranges> {
    let profiler = PROFILER.as_ref()?;
    Some(Ranges::open(profiler, stream, name))
}

/// Gives a stream's row in the timeline the name of its partition.
pub(crate) fn name_stream(stream: &Stream) {
    if let Some(profiler) = &*PROFILER
        && let Some(name) = stream.partition_name()
        // A profiler would take the emulator's handle for the driver's.
        && !stream.device().is_emulated()
    {
        // SAFETY: it is a live stream of the driver's.
        unsafe { profiler.name_stream(stream.as_raw(), &c_string(&name)) };
    }
}

impl Ranges {
    #[cold]
    fn open(profiler: &'static Profiler, stream: &Stream, name: &str) -> Self {
        let mut depth = 0;
        for name in stream.partition_name().as_deref().into_iter().chain([name]) {
            profiler.push(&c_string(name));
            depth += 1;
        }
        Self {
            profiler,
            depth,
            _thread: PhantomData,
        }
    }
}

impl Drop for Ranges {
    #[cold]
    fn drop(&mut self) {
        (0..self.depth).for_each(|_| self.profiler.pop());
    }
}

fn c_string(name: &str) -> CString {
    CString::new(name.replace('\0', " ")).unwrap_or_default()
}
