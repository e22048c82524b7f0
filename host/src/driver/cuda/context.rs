//! Contexts of a real GPU, and making one current for the length of a call.

use std::ptr::null_mut;

use super::api::Api;
use super::{Cuda, new_handle, output};
use crate::driver::{ContextCalls, ContextHandle, DriverResult, StreamHandle, code};

/// The null, legacy and per-thread streams stand for one of the current context.
const LAST_DEFAULT_STREAM: usize = 2;

impl Cuda {
    /// Runs `call` with `context` current, then puts back what the thread had.
    #[inline(always)]
    pub(super) fn within<T>(
        &self,
        context: ContextHandle,
        call: impl FnOnce(&Api) -> DriverResult<T>,
    ) -> DriverResult<T> {
        self.within_if(true, context, call)
    }

    /// Like `within`, for the calls on a stream whose cost counts. Changing the context takes 2%
    /// of a small copy's time, and CUDA 13 finds the context from the stream. That is observed,
    /// not documented: `calls_leave_the_current_context_alone` tests it.
    #[inline(always)]
    pub(super) fn on_stream<T>(
        &self,
        stream: StreamHandle,
        call: impl FnOnce(&Api) -> DriverResult<T>,
    ) -> DriverResult<T> {
        let finds_context = self.streams_know_their_context && stream.id > LAST_DEFAULT_STREAM;
        self.within_if(!finds_context, stream.context, call)
    }

    #[inline(always)]
    fn within_if<T>(
        &self,
        needed: bool,
        context: ContextHandle,
        call: impl FnOnce(&Api) -> DriverResult<T>,
    ) -> DriverResult<T> {
        let pushed = needed && self.push_unless_current(context)?;
        let result = call(self.api);
        if pushed {
            // The pop fails only after a fault, which the next call reports. Returning its error
            // would lose a handle that `call` made.
            let _ = self.pop_context();
        }
        result
    }

    #[inline(never)]
    fn push_unless_current(&self, context: ContextHandle) -> DriverResult<bool> {
        // SAFETY: the out pointer is valid, and a handle is live until its unsafe destroy call.
        unsafe {
            let current = output(null_mut(), |current| self.api.cuCtxGetCurrent(current))?;
            if current == context.as_raw() {
                return Ok(false);
            }
            self.api.cuCtxPushCurrent_v2(context.as_raw())?;
        }
        Ok(true)
    }

    #[inline(never)]
    fn pop_context(&self) -> DriverResult<usize> {
        // SAFETY: the out pointer is valid.
        new_handle(|popped| unsafe { self.api.cuCtxPopCurrent_v2(popped) })
    }
}

impl ContextCalls for Cuda {
    fn primary_retain(&self) -> DriverResult<ContextHandle> {
        // SAFETY: the out pointer is valid.
        new_handle(|context| unsafe { self.api.cuDevicePrimaryCtxRetain(context, self.device) })
            .map(ContextHandle)
    }

    unsafe fn primary_release(&self) -> DriverResult<()> {
        // SAFETY: the caller holds a retain.
        unsafe { self.api.cuDevicePrimaryCtxRelease_v2(self.device) }
    }

    unsafe fn primary_reset(&self) -> DriverResult<()> {
        // SAFETY: the caller promises that nothing of the context is used again.
        unsafe { self.api.cuDevicePrimaryCtxReset_v2(self.device) }
    }

    fn context_create(&self, flags: u32) -> DriverResult<ContextHandle> {
        // SAFETY: the out pointer is valid.
        new_handle(|context| unsafe { self.api.cuCtxCreate_v2(context, flags, self.device) })?;
        // Creating a context also pushes it.
        self.pop_context().map(ContextHandle)
    }

    unsafe fn context_destroy(&self, context: ContextHandle) -> DriverResult<()> {
        // SAFETY: the caller does not use it again.
        unsafe { self.api.cuCtxDestroy_v2(context.as_raw()) }
    }

    fn context_current(&self) -> DriverResult<Option<(ContextHandle, u32)>> {
        // SAFETY: the out pointer is valid.
        let current = new_handle(|current| unsafe { self.api.cuCtxGetCurrent(current) })?;
        if current == 0 {
            return Ok(None);
        }
        // SAFETY: the out pointers are valid.
        unsafe {
            let device = match output(0, |device| self.api.cuCtxGetDevice(device)) {
                Err(error) if error.code() == code::CONTEXT_IS_DESTROYED => return Ok(None),
                device => device?,
            };
            for ordinal in 0..self.system.gpus.len() as u32 {
                if output(0, |found| self.api.cuDeviceGet(found, ordinal as i32))? == device {
                    return Ok(Some((ContextHandle(current), ordinal)));
                }
            }
        }
        Ok(None)
    }

    fn context_set_current(&self, context: Option<ContextHandle>) -> DriverResult<()> {
        let raw = context.map_or(null_mut(), ContextHandle::as_raw);
        // SAFETY: the context is live, or null.
        unsafe { self.api.cuCtxSetCurrent(raw) }
    }

    fn limit(&self, context: ContextHandle, limit: i32) -> DriverResult<usize> {
        self.within(context, |api| {
            // SAFETY: the out pointer is valid.
            output(0, |value| unsafe { api.cuCtxGetLimit(value, limit) })
        })
    }

    fn set_limit(&self, context: ContextHandle, limit: i32, value: usize) -> DriverResult<()> {
        // SAFETY: the driver checks both numbers.
        self.within(context, |api| unsafe { api.cuCtxSetLimit(limit, value) })
    }

    fn cache_config(&self, context: ContextHandle) -> DriverResult<i32> {
        self.within(context, |api| {
            // SAFETY: the out pointer is valid.
            output(0, |config| unsafe { api.cuCtxGetCacheConfig(config) })
        })
    }

    fn set_cache_config(&self, context: ContextHandle, config: i32) -> DriverResult<()> {
        // SAFETY: the driver checks the number.
        self.within(context, |api| unsafe { api.cuCtxSetCacheConfig(config) })
    }

    fn context_flags(&self, context: ContextHandle) -> DriverResult<u32> {
        self.within(context, |api| {
            // SAFETY: the out pointer is valid.
            output(0, |flags| unsafe { api.cuCtxGetFlags(flags) })
        })
    }

    fn set_context_flags(&self, context: ContextHandle, flags: u32) -> DriverResult<()> {
        // SAFETY: the driver checks the flags.
        self.within(context, |api| unsafe { api.cuCtxSetFlags(flags) })
    }
}
