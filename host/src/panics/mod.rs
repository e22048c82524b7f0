//! Turning a kernel's panic record into an error.

use std::borrow::Cow;
use std::sync::Arc;

use crate::Result;
use crate::device::Context;

#[derive(Clone, Copy, Default)]
pub(crate) struct Needs {
    pub watch: bool,
    pub cooperative: bool,
}

pub(crate) struct Instrumented<'a> {
    pub text: Cow<'a, str>,
}

impl Instrumented<'_> {
    pub(crate) fn needs(&self, _kernel: &str) -> Needs {
        Needs::default()
    }
}

pub(crate) fn instrument(ptx: &str) -> Instrumented<'_> {
    Instrumented { text: ptx.into() }
}

pub(crate) struct Watches;

impl Watches {
    pub(crate) fn new(_context: Arc<Context>) -> Self {
        Self
    }

    pub(crate) fn take(&self) -> Result<Watch> {
        Ok(Watch)
    }
}

pub(crate) struct Watch;

impl Watch {
    pub(crate) fn address(&self) -> u64 {
        0
    }

    pub(crate) fn finish(&self, _kernel: &str) -> Result<Option<std::fmt::Error>> {
        Ok(None)
    }
}
