//! What a thread does when it panics: it writes a record and ends, and the host formats the message.
//!
//! The builder replaces each panic by a call to a small function that it puts together from these:
//! `claim`, a store for each operand, `place`, `text` for each string, then `finish`. Nothing here may panic
//! or need a stack, since every kernel with a bounds check would pay for it.

use core::mem::{MaybeUninit, offset_of};
use core::panic::{Location, PanicInfo};

use super::record::Place;
use super::{FOREIGN_STATE, Record, State, exit, is_foreign};
use crate::atomic::{Device, Ordering, System, fence};
use crate::print::vprintf;

/// Under another loader, the arguments of `printf`: those of the message, then those of the place.
#[repr(C)]
struct Printed {
    operands: [u64; Record::OPERANDS],
    file: *const u8,
    place: Place,
}

static mut PRINTED: MaybeUninit<Printed> = MaybeUninit::uninit();

#[unsafe(no_mangle)]
extern "C" fn __olivine_rt_state() -> *const State {
    super::supplied_state()
}

/// Ends every thread but the launch's first to panic. To that one it returns where the operands go.
#[unsafe(no_mangle)]
unsafe extern "C" fn __olivine_rt_claim(state: *const State) -> *mut u64 {
    // SAFETY: Olivine's loader supplies the state.
    let state = unsafe {
        if is_foreign() {
            &FOREIGN_STATE
        } else {
            &*state
        }
    };
    // Loading first spares a million threads from queueing for one atomic.
    if state.has_failed() || !state.fail() {
        exit();
    }
    if is_foreign() {
        (&raw mut PRINTED).cast()
    } else {
        state.record as *mut u64
    }
}

/// Records the place, and the message's pattern, which ends in [`Record::END`].
#[unsafe(no_mangle)]
unsafe extern "C" fn __olivine_rt_place(
    operands: *mut u64,
    location: Option<&Location<'_>>,
    pattern: *const u8,
) {
    let (file, line, column) = match location {
        Some(location) => (location.file_as_c_str(), location.line(), location.column()),
        None => (c"", 0, 0),
    };
    // SAFETY: `claim` returned the start of the record or of `PRINTED`, to this thread alone.
    unsafe {
        if is_foreign() {
            let printed = operands.cast::<Printed>();
            (*printed).file = file.as_ptr().cast();
            return write_place(&raw mut (*printed).place, line, column);
        }
        let record = operands.cast::<Record>();
        write_place(&raw mut (*record).place, line, column);
        (*record).text_len = 0;
        __olivine_rt_text(operands, file.as_ptr().cast(), file.count_bytes());
        __olivine_rt_text(operands, pattern, usize::MAX);
    }
}

/// Reads the coordinates afresh and one at a time, so that no kernel keeps them in registers for it.
#[inline(always)]
unsafe fn write_place(place: *mut Place, line: u32, column: u32) {
    macro_rules! store {
        ($($field:ident[$index:literal] = $register:literal),*) => {$(
            let coordinate;
            ptx!(concat!("mov.u32 {}, %", $register, ";"), out(reg32) coordinate, options(nostack));
            (&raw mut (*place).$field[$index]).write_volatile(coordinate);
        )*};
    }
    // SAFETY: the caller has claimed the memory.
    unsafe {
        ((*place).line, (*place).column) = (line, column);
        store!(
            block[0] = "ctaid.x",
            block[1] = "ctaid.y",
            block[2] = "ctaid.z"
        );
        store!(
            thread[0] = "tid.x",
            thread[1] = "tid.y",
            thread[2] = "tid.z"
        );
    }
}

/// Appends a string to the record. It ends after `len` bytes or at [`Record::END`].
#[allow(named_asm_labels, reason = "in PTX a label belongs to its braces")]
#[unsafe(no_mangle)]
unsafe extern "C" fn __olivine_rt_text(operands: *mut u64, text: *const u8, len: usize) {
    if is_foreign() {
        return;
    }
    // It is assembly so that no compiler unrolls it: every kernel that can panic has copies.
    // SAFETY: `claim` returned the start of the record, and each store stays inside its text.
    unsafe {
        ptx!(
            "{{",
            ".reg .pred %more;",
            ".reg .b32 %byte, %used, %left;",
            ".reg .b64 %from, %to;",
            "mov.b64 %from, {text};",
            "mov.b32 %left, {len};",
            "ld.u32 %used, [{record}+{text_len}];",
            "next_byte:",
            ".pragma \"nounroll\";",
            "mov.b32 %byte, {end};",
            "setp.ne.u32 %more, %left, 0;",
            "@%more ld.u8 %byte, [%from];",
            "setp.lt.u32 %more, %used, {capacity};",
            "cvt.u64.u32 %to, %used;",
            "add.u64 %to, %to, {record};",
            "@%more st.u8 [%to+{bytes}], %byte;",
            "@%more add.u32 %used, %used, 1;",
            "add.u64 %from, %from, 1;",
            "sub.u32 %left, %left, 1;",
            "setp.ne.and.u32 %more, %byte, {end}, %more;",
            "@%more bra next_byte;",
            "st.u32 [{record}+{text_len}], %used;",
            "}}",
            record = in(reg64) operands,
            text = in(reg64) text,
            len = in(reg32) len.min(Record::TEXT) as u32,
            text_len = const offset_of!(Record, text_len),
            bytes = const offset_of!(Record, text),
            capacity = const Record::TEXT,
            end = const Record::END,
            options(nostack),
        );
    }
}

/// Publishes the record and ends the thread; or, under another loader, prints and traps.
#[unsafe(no_mangle)]
unsafe extern "C" fn __olivine_rt_finish(operands: *mut u64, format: *const u8) -> ! {
    // SAFETY: `operands` came from `claim`, and `format` takes the operands in their order.
    unsafe {
        if is_foreign() {
            let printed = (&raw const PRINTED).cast::<Printed>();
            let place = c"kernel panicked at %s:%u:%u, block (%u, %u, %u), thread (%u, %u, %u): ";
            vprintf(place.as_ptr().cast(), (&raw const (*printed).file).cast());
            vprintf(format, printed.cast());
            fence::<Device>(Ordering::SeqCst);
            ptx!("trap;", options(noreturn, nostack));
        }
        fence::<System>(Ordering::Release);
        (&raw mut (*operands.cast::<Record>()).written).write_volatile(1);
    }
    exit()
}

/// Where a panic arrives if the builder did not recognise it, as a newer `core` may cause.
#[unsafe(no_mangle)]
fn __olivine_panic(info: &PanicInfo<'_>) -> ! {
    let message = info.message().as_str().unwrap_or("<a formatted message>");
    // SAFETY: these are the steps that the builder's code takes.
    unsafe {
        let operands = __olivine_rt_claim(__olivine_rt_state());
        __olivine_rt_place(operands, info.location(), b"{str}\xff".as_ptr());
        __olivine_rt_text(operands, message.as_ptr(), message.len());
        __olivine_rt_finish(operands, c"<str>\n".as_ptr().cast())
    }
}
