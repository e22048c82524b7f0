//! One compilation by NVRTC.

use std::ffi::{CStr, CString, c_char, c_int};
use std::ptr::{null, null_mut};

use super::library::{self, Functions};
use crate::{Error, ErrorKind, Result};

// Values of `nvrtcResult`.
const OUT_OF_MEMORY: c_int = 1;
const INVALID_OPTION: c_int = 5;

pub(super) struct Program {
    functions: &'static Functions,
    raw: library::Program,
}

impl Program {
    /// `headers` are pairs of a name and its text.
    pub(super) fn new(
        functions: &'static Functions,
        name: &str,
        source: &str,
        headers: &[(String, String)],
    ) -> Result<Self> {
        let (source, name) = (c_string(source)?, c_string(name)?);
        let names = CStrings::new(headers.iter().map(|header| &header.0))?;
        let texts = CStrings::new(headers.iter().map(|header| &header.1))?;
        let mut raw = null_mut();
        // SAFETY: every string is terminated, and both arrays have the length given.
        let status = unsafe {
            (functions.nvrtcCreateProgram)(
                &mut raw,
                source.as_ptr(),
                name.as_ptr(),
                names.len(),
                texts.as_ptr(),
                names.as_ptr(),
            )
        };
        check(status, "")?;
        Ok(Self { functions, raw })
    }

    /// Compiles, and returns the mangled name of each C++ expression in `instances`.
    pub(super) fn compile(
        &mut self,
        options: &[String],
        instances: &[String],
    ) -> Result<Vec<String>> {
        let (options, instances) = (CStrings::new(options)?, CStrings::new(instances)?);
        // SAFETY: the program is live, every string is terminated, and a lowered name lives as
        // long as the program.
        unsafe {
            for &instance in &instances.pointers {
                check(
                    (self.functions.nvrtcAddNameExpression)(self.raw, instance),
                    "",
                )?;
            }
            let status =
                (self.functions.nvrtcCompileProgram)(self.raw, options.len(), options.as_ptr());
            check(status, &self.log()?)?;
            let names = instances.pointers.iter().map(|&instance| {
                let mut name = null();
                check(
                    (self.functions.nvrtcGetLoweredName)(self.raw, instance, &mut name),
                    "",
                )?;
                Ok(CStr::from_ptr(name).to_string_lossy().into_owned())
            });
            names.collect()
        }
    }

    pub(super) fn log(&self) -> Result<String> {
        let log = self.text(
            self.functions.nvrtcGetProgramLogSize,
            self.functions.nvrtcGetProgramLog,
        )?;
        Ok(log.trim().to_owned())
    }

    pub(super) fn ptx(&self) -> Result<String> {
        self.text(self.functions.nvrtcGetPTXSize, self.functions.nvrtcGetPTX)
    }

    fn text(
        &self,
        measure: unsafe extern "C" fn(library::Program, *mut usize) -> c_int,
        fetch: unsafe extern "C" fn(library::Program, *mut c_char) -> c_int,
    ) -> Result<String> {
        let mut size = 0;
        // SAFETY: the program is live, and the out pointer is valid.
        check(unsafe { measure(self.raw, &mut size) }, "")?;
        let mut bytes = vec![0u8; size + 1];
        // SAFETY: the buffer has the size that NVRTC asked for.
        check(unsafe { fetch(self.raw, bytes.as_mut_ptr().cast()) }, "")?;
        let text = CStr::from_bytes_until_nul(&bytes).unwrap_or_default();
        Ok(text.to_string_lossy().into_owned())
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        // SAFETY: the program is live, and is not used again.
        unsafe { (self.functions.nvrtcDestroyProgram)(&mut self.raw) };
    }
}

fn check(status: c_int, log: &str) -> Result<()> {
    let (kind, what) = match status {
        0 => return Ok(()),
        OUT_OF_MEMORY => (ErrorKind::OutOfMemory, "NVRTC ran out of memory"),
        INVALID_OPTION => (ErrorKind::InvalidInput, "NVRTC refused an option"),
        _ => (
            ErrorKind::InvalidModule,
            "NVRTC could not compile the CUDA C++",
        ),
    };
    Err(Error::new(
        kind,
        match log {
            "" => format!("{what} (nvrtcResult {status})"),
            _ => format!("{what}:\n{log}"),
        },
    ))
}

/// Drops a leading byte order mark and a trailing NUL, as editors and C programs leave them.
fn c_string(text: &str) -> Result<CString> {
    CString::new(text.trim_start_matches('\u{feff}').trim_end_matches('\0')).map_err(|error| {
        let at = error.nul_position();
        Error::invalid_input(format!(
            "the text given to NVRTC has a NUL at byte {at}: is it a binary?"
        ))
    })
}

/// An array of C strings.
struct CStrings {
    pointers: Vec<*const c_char>,
    _strings: Vec<CString>,
}

impl CStrings {
    fn new<'a>(texts: impl IntoIterator<Item = &'a String>) -> Result<Self> {
        let strings = texts
            .into_iter()
            .map(|text| c_string(text))
            .collect::<Result<Vec<_>>>()?;
        let pointers = strings.iter().map(|string| string.as_ptr()).collect();
        Ok(Self {
            pointers,
            _strings: strings,
        })
    }

    fn len(&self) -> c_int {
        self.pointers.len() as c_int
    }

    fn as_ptr(&self) -> *const *const c_char {
        if self.pointers.is_empty() {
            null()
        } else {
            self.pointers.as_ptr()
        }
    }
}
