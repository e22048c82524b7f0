//! The program's side of NVTX 3, as `nvtxDetail/nvtxInit.h` and `nvtxTypes.h` define it.
//!
//! NVTX is a C header with no library to open, and the crates that wrap it need a C compiler. A
//! profiler names a library in the environment, which is handed tables of empty slots and writes
//! its functions into them.

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::mem::{ManuallyDrop, transmute};
use std::ptr;
use std::sync::atomic::{AtomicPtr, Ordering};

use libloading::Library;

const VERSION: u16 = 3;

/// The sizes of the modules 1 to 6: core, CUDA, OpenCL, the CUDA runtime, core 2 and sync. A
/// profiler may insist on any of them, so all are there.
const MODULE_SIZES: [usize; 6] = [16, 9, 15, 7, 16, 7];

/// A function's module, and its number there.
type Callback = (usize, usize);
const NAME_CU_STREAM_A: Callback = (2, 5);
const DOMAIN_RANGE_PUSH_EX: Callback = (5, 4);
const DOMAIN_RANGE_POP: Callback = (5, 5);
const DOMAIN_CREATE_A: Callback = (5, 12);

type Slot = AtomicPtr<c_void>;
/// Pointers to a module's slots. Number 0 and the one past the last are null.
type Table = [Option<&'static Slot>; 17];

static SLOTS: [[Slot; 16]; 6] = [const { [const { Slot::new(ptr::null_mut()) }; 16] }; 6];
static TABLES: [Table; 6] = [table(0), table(1), table(2), table(3), table(4), table(5)];

const fn table(index: usize) -> Table {
    let (mut table, mut number) = ([None; 17], 1);
    while number < MODULE_SIZES[index] {
        table[number] = Some(&SLOTS[index][number]);
        number += 1;
    }
    table
}

/// `NvtxExportTableCallbacks`.
#[repr(C)]
struct Callbacks {
    size: usize,
    module_table:
        extern "system" fn(c_uint, Option<&mut *const Table>, Option<&mut c_uint>) -> c_int,
}

/// `NvtxExportTableVersionInfo`.
#[repr(C)]
struct VersionInfo {
    size: usize,
    version: u32,
    reserved: u32,
    set_profiler_version: extern "system" fn(u32),
}

/// `nvtxEventAttributes_t`.
#[repr(C)]
struct Attributes {
    version: u16,
    size: u16,
    /// A category, a colour and a payload, which are all absent when zero.
    unused: [u32; 7],
    message_type: i32,
    message: *const c_char,
}

type ExportTable = extern "system" fn(u32) -> *const c_void;

extern "system" fn export_table(id: u32) -> *const c_void {
    extern "system" fn ignore(_: u32) {}
    static CALLBACKS: Callbacks = Callbacks {
        size: size_of::<Callbacks>(),
        module_table,
    };
    static VERSION_INFO: VersionInfo = VersionInfo {
        size: size_of::<VersionInfo>(),
        version: VERSION as u32,
        reserved: 0,
        set_profiler_version: ignore,
    };
    match id {
        1 => (&raw const CALLBACKS).cast(),
        3 => (&raw const VERSION_INFO).cast(),
        _ => ptr::null(),
    }
}

extern "system" fn module_table(
    module: c_uint,
    table: Option<&mut *const Table>,
    size: Option<&mut c_uint>,
) -> c_int {
    let index = (module as usize).wrapping_sub(1);
    let Some(found) = TABLES.get(index) else {
        return 0;
    };
    if let Some(table) = table {
        *table = found;
    }
    if let Some(size) = size {
        *size = MODULE_SIZES[index] as c_uint;
    }
    1
}

/// Calls the profiler's function of this type, if it gave one. A profiler may change it later.
macro_rules! call {
    ($callback:expr, fn($($type:ty),*) -> $result:ty, $($argument:expr),*) => {{
        let (module, number) = $callback;
        let address = SLOTS[module - 1][number].load(Ordering::Acquire);
        transmute::<*mut c_void, Option<unsafe extern "system" fn($($type),*) -> $result>>(address)
            .map(|function| function($($argument),*))
    }};
}

/// An attached profiler, and our domain in it.
pub(super) struct Profiler {
    domain: *mut c_void,
}

// SAFETY: the handle is opaque, and NVTX may be called from any thread.
unsafe impl Send for Profiler {}
// SAFETY: as above.
unsafe impl Sync for Profiler {}

impl Profiler {
    /// As in NVIDIA's header, a library that cannot be used is passed over in silence.
    pub(super) fn attach(domain: &CStr) -> Option<Self> {
        let path = std::env::var_os("NVTX_INJECTION64_PATH")?;
        // SAFETY: whoever sets the variable asks for this library to run in the process, as with
        // `LD_PRELOAD`. It is never unloaded, and the types are those of the header.
        unsafe {
            let library = ManuallyDrop::new(Library::new(path).ok()?);
            let initialize = library
                .get::<unsafe extern "system" fn(ExportTable) -> c_int>("InitializeInjectionNvtx2");
            (initialize.ok()?(export_table) != 0).then_some(())?;
            let domain = call!(
                DOMAIN_CREATE_A,
                fn(*const c_char) -> *mut c_void,
                domain.as_ptr()
            );
            Some(Self {
                domain: domain.unwrap_or(ptr::null_mut()),
            })
        }
    }

    pub(super) fn push(&self, name: &CStr) {
        const ASCII: i32 = 1;
        let attributes = Attributes {
            version: VERSION,
            size: size_of::<Attributes>() as u16,
            unused: [0; 7],
            message_type: ASCII,
            message: name.as_ptr(),
        };
        // SAFETY: this is the function's type, and it copies the name.
        unsafe {
            call!(
                DOMAIN_RANGE_PUSH_EX,
                fn(*mut c_void, &Attributes) -> c_int,
                self.domain,
                &attributes
            )
        };
    }

    pub(super) fn pop(&self) {
        // SAFETY: this is the function's type.
        unsafe { call!(DOMAIN_RANGE_POP, fn(*mut c_void) -> c_int, self.domain) };
    }

    /// # Safety
    /// `stream` is a live `CUstream`.
    pub(super) unsafe fn name_stream(&self, stream: *mut c_void, name: &CStr) {
        // SAFETY: this is the function's type, and it copies the name.
        unsafe {
            call!(
                NAME_CU_STREAM_A,
                fn(*mut c_void, *const c_char) -> (),
                stream,
                name.as_ptr()
            )
        };
    }
}
