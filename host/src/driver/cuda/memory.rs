//! Memory and copies on a real GPU.

use std::ptr::{null, null_mut};

use super::abi::{self, Memcpy2d, Memcpy2dEnd, PoolProps};
use super::{Cuda, new_handle, output};
use crate::driver::{
    ContextHandle, Copy2d, DevicePtr, DriverResult, Fill, MemoryCalls, PoolHandle, StreamHandle,
    Transfer,
};

impl MemoryCalls for Cuda {
    fn memory_info(&self, context: ContextHandle) -> DriverResult<(usize, usize)> {
        let (mut free, mut total) = (0, 0);
        // SAFETY: the out pointers are valid.
        self.within(context, |api| unsafe {
            api.cuMemGetInfo_v2(&mut free, &mut total)
        })?;
        Ok((free, total))
    }

    fn alloc(&self, context: ContextHandle, bytes: usize) -> DriverResult<DevicePtr> {
        self.within(context, |api| {
            // SAFETY: the out pointer is valid.
            output(0, |pointer| unsafe { api.cuMemAlloc_v2(pointer, bytes) })
        })
    }

    fn alloc_managed(&self, context: ContextHandle, bytes: usize) -> DriverResult<DevicePtr> {
        self.within(context, |api| {
            // SAFETY: the out pointer is valid.
            output(0, |pointer| unsafe {
                api.cuMemAllocManaged(pointer, bytes, abi::CU_MEM_ATTACH_GLOBAL)
            })
        })
    }

    unsafe fn free(&self, context: ContextHandle, pointer: DevicePtr) -> DriverResult<()> {
        // SAFETY: the caller promises that nothing uses the memory.
        self.within(context, |api| unsafe { api.cuMemFree_v2(pointer) })
    }

    fn prefetch(
        &self,
        stream: StreamHandle,
        pointer: DevicePtr,
        bytes: usize,
        to_host: bool,
    ) -> DriverResult<()> {
        let target = if to_host {
            abi::CU_DEVICE_CPU
        } else {
            self.device
        };
        // SAFETY: it changes no value, and the driver refuses a range that is not managed.
        self.within(stream.context, |api| unsafe {
            api.cuMemPrefetchAsync(pointer, bytes, target, stream.as_raw())
        })
    }

    fn pool_create(&self, context: ContextHandle) -> DriverResult<PoolHandle> {
        let properties = PoolProps {
            allocation_type: abi::CU_MEM_ALLOCATION_TYPE_PINNED,
            handle_types: 0,
            location_type: abi::CU_MEM_LOCATION_TYPE_DEVICE,
            location_id: self.ordinal as i32,
            rest: [0; 9],
        };
        let (mut keep_all, mut never) = (u64::MAX, 0i32);
        let settings = [
            (
                abi::CU_MEMPOOL_ATTR_RELEASE_THRESHOLD,
                (&raw mut keep_all).cast(),
            ),
            (
                abi::CU_MEMPOOL_ATTR_REUSE_ALLOW_INTERNAL_DEPENDENCIES,
                (&raw mut never).cast(),
            ),
        ];
        // SAFETY: each value has its attribute's type, and a half-made pool goes to no one.
        self.within(context, |api| unsafe {
            let id = new_handle(|pool| api.cuMemPoolCreate(pool, &properties))?;
            let pool = PoolHandle { id, context };
            for (attribute, value) in settings {
                if let Err(error) = api.cuMemPoolSetAttribute(pool.as_raw(), attribute, value) {
                    let _ = api.cuMemPoolDestroy(pool.as_raw());
                    return Err(error);
                }
            }
            Ok(pool)
        })
    }

    unsafe fn pool_destroy(&self, pool: PoolHandle) -> DriverResult<()> {
        // SAFETY: the caller does not use it again.
        self.within(pool.context, |api| unsafe {
            api.cuMemPoolDestroy(pool.as_raw())
        })
    }

    fn pool_trim(&self, pool: PoolHandle, keep: usize) -> DriverResult<()> {
        // SAFETY: the pool is live.
        self.within(pool.context, |api| unsafe {
            api.cuMemPoolTrimTo(pool.as_raw(), keep)
        })
    }

    fn pool_usage(&self, pool: PoolHandle) -> DriverResult<(usize, usize)> {
        self.within(pool.context, |api| {
            let read = |attribute| {
                // SAFETY: both attributes are 64-bit counts.
                output(0u64, |bytes| unsafe {
                    api.cuMemPoolGetAttribute(pool.as_raw(), attribute, bytes.cast())
                })
            };
            let used = read(abi::CU_MEMPOOL_ATTR_USED_MEM_CURRENT)?;
            let held = read(abi::CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT)?;
            Ok((used as usize, held as usize))
        })
    }

    fn alloc_async(
        &self,
        stream: StreamHandle,
        pool: PoolHandle,
        bytes: usize,
    ) -> DriverResult<DevicePtr> {
        self.within(stream.context, |api| {
            // SAFETY: the handles are live, and the out pointer is valid.
            output(0, |pointer| unsafe {
                api.cuMemAllocFromPoolAsync(pointer, bytes, pool.as_raw(), stream.as_raw())
            })
        })
    }

    unsafe fn free_async(&self, stream: StreamHandle, pointer: DevicePtr) -> DriverResult<()> {
        // SAFETY: the caller has ordered every use before this.
        self.within(stream.context, |api| unsafe {
            api.cuMemFreeAsync(pointer, stream.as_raw())
        })
    }

    fn host_alloc(&self, context: ContextHandle, bytes: usize) -> DriverResult<*mut u8> {
        let flags = abi::CU_MEMHOSTALLOC_PORTABLE | abi::CU_MEMHOSTALLOC_DEVICEMAP;
        let host = self.within(context, |api| {
            // SAFETY: the out pointer is valid.
            output(null_mut(), |host| unsafe {
                api.cuMemHostAlloc(host, bytes, flags)
            })
        })?;
        Ok(host.cast())
    }

    unsafe fn host_free(&self, context: ContextHandle, host: *mut u8) -> DriverResult<()> {
        // SAFETY: the caller promises that nothing uses the memory.
        self.within(context, |api| unsafe { api.cuMemFreeHost(host.cast()) })
    }

    unsafe fn host_register(
        &self,
        context: ContextHandle,
        host: *mut u8,
        bytes: usize,
    ) -> DriverResult<()> {
        let flags = abi::CU_MEMHOSTREGISTER_PORTABLE | abi::CU_MEMHOSTREGISTER_DEVICEMAP;
        // SAFETY: the caller keeps the range allocated.
        self.within(context, |api| unsafe {
            api.cuMemHostRegister_v2(host.cast(), bytes, flags)
        })
    }

    unsafe fn host_unregister(&self, context: ContextHandle, host: *mut u8) -> DriverResult<()> {
        // SAFETY: the caller promises that no work uses the memory.
        self.within(context, |api| unsafe {
            api.cuMemHostUnregister(host.cast())
        })
    }

    fn host_device_pointer(
        &self,
        context: ContextHandle,
        host: *mut u8,
    ) -> DriverResult<DevicePtr> {
        self.within(context, |api| {
            // SAFETY: `host` is looked up, never followed.
            output(0, |pointer| unsafe {
                api.cuMemHostGetDevicePointer_v2(pointer, host.cast(), 0)
            })
        })
    }

    unsafe fn copy(
        &self,
        stream: StreamHandle,
        transfer: Transfer,
        bytes: usize,
    ) -> DriverResult<()> {
        let raw = stream.as_raw();
        // SAFETY: the caller keeps both ranges valid and undisturbed.
        self.on_stream(stream, |api| unsafe {
            match transfer {
                Transfer::ToDevice { from, to } => {
                    api.cuMemcpyHtoDAsync_v2(to, from.cast_mut().cast(), bytes, raw)
                }
                Transfer::ToHost { from, to } => {
                    api.cuMemcpyDtoHAsync_v2(to.cast(), from, bytes, raw)
                }
                Transfer::OnDevice { from, to } => api.cuMemcpyDtoDAsync_v2(to, from, bytes, raw),
                Transfer::Peer {
                    from,
                    from_context,
                    to,
                    to_context,
                } => {
                    let (from_context, to_context) = (from_context.as_raw(), to_context.as_raw());
                    api.cuMemcpyPeerAsync(to, to_context, from, from_context, bytes, raw)
                }
            }
        })
    }

    unsafe fn copy_2d(&self, stream: StreamHandle, copy: &Copy2d) -> DriverResult<()> {
        let (from, to) = match copy.transfer {
            Transfer::ToDevice { from, to } => {
                (on_host(from, copy.from_pitch), on_device(to, copy.to_pitch))
            }
            Transfer::ToHost { from, to } => {
                (on_device(from, copy.from_pitch), on_host(to, copy.to_pitch))
            }
            Transfer::OnDevice { from, to } | Transfer::Peer { from, to, .. } => (
                on_device(from, copy.from_pitch),
                on_device(to, copy.to_pitch),
            ),
        };
        let copy = Memcpy2d {
            from,
            to,
            row_bytes: copy.row_bytes,
            rows: copy.rows,
        };
        // SAFETY: the caller keeps both ranges valid and undisturbed.
        self.within(stream.context, |api| unsafe {
            api.cuMemcpy2DAsync_v2(&copy, stream.as_raw())
        })
    }

    unsafe fn fill(
        &self,
        stream: StreamHandle,
        pointer: DevicePtr,
        value: Fill,
        count: usize,
    ) -> DriverResult<()> {
        let raw = stream.as_raw();
        // SAFETY: the caller keeps the range valid and undisturbed.
        self.within(stream.context, |api| unsafe {
            match value {
                Fill::U8(value) => api.cuMemsetD8Async(pointer, value, count, raw),
                Fill::U16(value) => api.cuMemsetD16Async(pointer, value, count, raw),
                Fill::U32(value) => api.cuMemsetD32Async(pointer, value, count, raw),
            }
        })
    }
}

fn on_device(device: DevicePtr, pitch: usize) -> Memcpy2dEnd {
    Memcpy2dEnd {
        x_bytes: 0,
        y: 0,
        memory_type: abi::CU_MEMORYTYPE_DEVICE,
        host: null(),
        device,
        array: null_mut(),
        pitch,
    }
}

fn on_host(host: *const u8, pitch: usize) -> Memcpy2dEnd {
    Memcpy2dEnd {
        memory_type: abi::CU_MEMORYTYPE_HOST,
        host: host.cast(),
        ..on_device(0, pitch)
    }
}
