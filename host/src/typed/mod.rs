//! Launches whose arguments the compiler checks.

#[derive(Clone)]
pub(crate) struct KernelHeader;

impl KernelHeader {
    pub(crate) fn find(_ptx: &str, _kernel: &str) -> Option<Self> {
        None
    }

    pub(crate) fn writes(&self, _parameter: usize) -> bool {
        false
    }
}
