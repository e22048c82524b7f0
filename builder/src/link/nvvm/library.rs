//! libNVVM's C API, opened at run time.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::path::Path;
use std::ptr;

use libloading::Library;

use crate::link::diagnostic::Outcome;

type Handle = *mut c_void;
type Create = unsafe extern "C" fn(*mut Handle) -> c_int;
type Add = unsafe extern "C" fn(Handle, *const u8, usize, *const c_char) -> c_int;
type Compile = unsafe extern "C" fn(Handle, c_int, *const *const c_char) -> c_int;
type TextSize = unsafe extern "C" fn(Handle, *mut usize) -> c_int;
type Text = unsafe extern "C" fn(Handle, *mut u8) -> c_int;

/// Compiles `ir` to PTX, taking from `libdevice` what it calls. The program is not destroyed,
/// since the process ends soon.
pub(super) fn compile(
    path: &Path,
    ir: &str,
    libdevice: &[u8],
    options: &[String],
) -> Outcome<String> {
    // SAFETY: this is the toolkit's libNVVM, whose initialisers are sound.
    let library = unsafe { Library::new(path) }
        .map_err(|error| format!("cannot open `{}`: {error}", path.display()))?;
    let nvvm = Nvvm(library);
    let options = Vec::from_iter(
        options
            .iter()
            .filter_map(|option| CString::new(&**option).ok()),
    );
    let pointers = Vec::from_iter(options.iter().map(|option| option.as_ptr()));

    let mut program = ptr::null_mut();
    // SAFETY: each type is that of `nvvm.h`, and each buffer is passed with its length.
    unsafe {
        nvvm.call("nvvmCreateProgram", |create: Create| create(&mut program))?;
        for (function, bytes, name) in [
            ("nvvmAddModuleToProgram", ir.as_bytes(), c"kernels"),
            ("nvvmLazyAddModuleToProgram", libdevice, c"libdevice"),
        ] {
            nvvm.call(function, |add: Add| {
                add(program, bytes.as_ptr(), bytes.len(), name.as_ptr())
            })?;
        }
        let compile = |run: Compile| run(program, pointers.len() as c_int, pointers.as_ptr());
        if nvvm.call("nvvmCompileProgram", compile).is_ok() {
            return nvvm.text(program, "nvvmGetCompiledResult");
        }
        Err(format!(
            "`{}` refuses the code:\n{}\nhelp: the `nvvm` back end needs CUDA 13.0 or later; the \
             default back end needs no toolkit",
            path.display(),
            nvvm.text(program, "nvvmGetProgramLog")?.trim_end()
        ))
    }
}

struct Nvvm(Library);

impl Nvvm {
    /// # Safety
    ///
    /// `F` must be the type of the function `name`.
    unsafe fn call<F: Copy>(&self, name: &str, call: impl FnOnce(F) -> c_int) -> Outcome {
        // SAFETY: the caller vouches for the type.
        let function =
            unsafe { self.0.get::<F>(name) }.map_err(|_| format!("libNVVM has no `{name}`"))?;
        match call(*function) {
            0 => Ok(()),
            code => Err(format!("libNVVM's `{name}` failed with error {code}")),
        }
    }

    /// # Safety
    ///
    /// `program` must be live, and `getter` one of the functions that have a `…Size` beside them.
    unsafe fn text(&self, program: Handle, getter: &str) -> Outcome<String> {
        let mut size = 0;
        // SAFETY: the buffer has the size that libNVVM asks for, which counts the final NUL.
        let bytes = unsafe {
            self.call(&format!("{getter}Size"), |get: TextSize| {
                get(program, &mut size)
            })?;
            let mut bytes = vec![0; size + 1];
            self.call(getter, |get: Text| get(program, bytes.as_mut_ptr()))?;
            bytes
        };
        Ok(CStr::from_bytes_until_nul(&bytes)
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned())
    }
}
