//! Sets of SMs and green contexts on a real GPU.
//!
//! None of these calls needs a current context, and a green context is never made current.
//! Those that change one are serialised here. Work on its streams is not: that is taken to be as
//! safe from several threads as on any stream, which the conformance suite tests.

use std::ptr::null_mut;
use std::sync::{MutexGuard, PoisonError};

use super::{Cuda, abi, new_handle, output};
use crate::driver::{
    ContextCalls, DriverResult, GreenCalls, GreenHandle, SmResource, SmSplit, SplitRequest,
    StreamHandle,
};
use crate::partition::CONNECTIONS_VARIABLE;

/// The count that the driver takes from the environment: 1 to 32, and 8 by default.
pub(super) fn connections_in_environment() -> u32 {
    let set = std::env::var(CONNECTIONS_VARIABLE).ok();
    let count = set.and_then(|count| count.trim().parse::<u32>().ok());
    count.filter(|&count| count > 0).unwrap_or(8).min(32)
}

impl Cuda {
    pub(super) fn lock_green(&self) -> MutexGuard<'_, ()> {
        self.green_lock
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }
}

impl GreenCalls for Cuda {
    fn device_sms(&self) -> DriverResult<SmResource> {
        // SAFETY: the out pointer is valid.
        output(SmResource::EMPTY, |sms| unsafe {
            (self.api).cuDeviceGetDevResource(self.device, sms, abi::CU_DEV_RESOURCE_TYPE_SM)
        })
    }

    fn split(&self, sms: &SmResource, request: SplitRequest) -> DriverResult<SmSplit> {
        let mut count = request.max_groups.min(sms.sm_count);
        let mut groups = vec![SmResource::EMPTY; count as usize];
        let flags = match request.fine {
            true => abi::CU_DEV_SM_RESOURCE_SPLIT_IGNORE_SM_COSCHEDULING,
            false => 0,
        };
        // SAFETY: `groups` has room for `count` results, and `sms` came from the driver.
        let remainder = output(SmResource::EMPTY, |remainder| unsafe {
            let (groups, size) = (groups.as_mut_ptr(), request.group_sms);
            (self.api).cuDevSmResourceSplitByCount(groups, &mut count, sms, remainder, flags, size)
        })?;
        groups.truncate(count as usize);
        Ok(SmSplit {
            groups,
            remainder: (remainder.sm_count > 0).then_some(remainder),
        })
    }

    fn green_create(&self, sms: &[SmResource]) -> DriverResult<GreenHandle> {
        let mut parts = sms.to_vec();
        let context = self.primary_retain()?;
        let _lock = self.lock_green();
        // SAFETY: `parts` came from the driver, and the out pointers are valid. A descriptor has
        // no destroy call.
        let created = unsafe {
            output(null_mut(), |descriptor| {
                (self.api).cuDevResourceGenerateDesc(
                    descriptor,
                    parts.as_mut_ptr(),
                    sms.len() as u32,
                )
            })
            .and_then(|descriptor| {
                let flags = abi::CU_GREEN_CTX_DEFAULT_STREAM;
                new_handle(|green| {
                    self.api
                        .cuGreenCtxCreate(green, descriptor, self.device, flags)
                })
            })
        };
        // SAFETY: this ends the retain above. The green context holds one of its own.
        let _ = unsafe { self.primary_release() };
        Ok(GreenHandle {
            id: created?,
            context,
        })
    }

    fn green_sms(&self, green: GreenHandle) -> DriverResult<SmResource> {
        let _lock = self.lock_green();
        // SAFETY: the green context is live, and the out pointer is valid.
        output(SmResource::EMPTY, |sms| unsafe {
            (self.api).cuGreenCtxGetDevResource(green.as_raw(), sms, abi::CU_DEV_RESOURCE_TYPE_SM)
        })
    }

    fn green_stream(&self, green: GreenHandle, priority: i32) -> DriverResult<StreamHandle> {
        let _lock = self.lock_green();
        // SAFETY: the green context is live, and the out pointer is valid.
        let id = new_handle(|stream| unsafe {
            let flags = abi::CU_STREAM_NON_BLOCKING;
            (self.api).cuGreenCtxStreamCreate(stream, green.as_raw(), flags, priority)
        })?;
        Ok(StreamHandle {
            id,
            context: green.context,
        })
    }

    unsafe fn green_destroy(&self, green: GreenHandle) -> DriverResult<()> {
        let _lock = self.lock_green();
        // SAFETY: the caller has destroyed its streams, and does not use it again.
        unsafe { self.api.cuGreenCtxDestroy(green.as_raw()) }
    }

    fn connections(&self) -> u32 {
        self.system.connections
    }
}
