//! Contexts of an emulated GPU.

use std::thread;

use olivine_emulator::Order;

use super::{Emulator, Guard};
use crate::driver::{ContextCalls, ContextHandle, DriverError, DriverResult, code};

/// An H100's defaults, by `CUlimit`.
const DEFAULT_LIMITS: [usize; 7] = [1024, 8_650_752, 8 << 20, 0, 2048, 64, 0];
const STACK_LIMIT: usize = 0;
const HEAP_LIMIT: usize = 2;
const SCHEDULING_FLAGS: u32 = 7;

pub(super) struct Primary {
    handle: ContextHandle,
    retains: usize,
}

impl Primary {
    pub(super) fn new(handle: ContextHandle) -> Self {
        Self { handle, retains: 0 }
    }
}

pub(super) struct Context {
    pub gpu: usize,
    /// The work of its streams that no longer exist.
    pub destroyed_streams: Order,
    limits: [usize; 7],
    cache_config: i32,
    flags: u32,
}

impl Context {
    fn new(gpu: usize, flags: u32) -> Self {
        Self {
            gpu,
            destroyed_streams: Order::default(),
            limits: DEFAULT_LIMITS,
            cache_config: 0,
            flags,
        }
    }

    pub(super) fn stack_bytes(&self) -> u32 {
        self.limits[STACK_LIMIT] as u32
    }

    pub(super) fn heap_bytes(&self) -> u64 {
        self.limits[HEAP_LIMIT] as u64
    }
}

impl Emulator {
    /// Waits for the context's work, then destroys it with all that it holds.
    fn end_context(&self, state: Guard<'_>, context: ContextHandle) {
        let ends = state.schedule.ends(context);
        let mut state = self.wait(state, &ends);
        state.join_streams_of(context);
        let owned: Vec<_> = (state.allocations.iter())
            .filter(|(_, allocation)| allocation.context == context)
            .map(|(&pointer, _)| pointer)
            .collect();
        for pointer in owned {
            // Nothing is left to report a late finding to.
            let _ = self.release(&mut state, "cuCtxDestroy", pointer, |_| true);
        }
        state.streams.clear_context(context);
        state.events.clear_context(context);
        state.graphs.clear_context(context);
        state.functions.clear_context(context);
        state.modules.clear_context(context);
        state.pools.clear_context(context);
        state.greens.clear_context(context);
        state.contexts.remove(&context);
    }
}

fn check_flags(call: &'static str, flags: u32) -> DriverResult<()> {
    match flags <= 0xff && (flags & SCHEDULING_FLAGS).count_ones() <= 1 {
        true => Ok(()),
        false => Err(DriverError::new(call, code::INVALID_VALUE)),
    }
}

impl ContextCalls for Emulator {
    fn primary_retain(&self) -> DriverResult<ContextHandle> {
        let mut state = self.healthy()?;
        let primary = &mut state.primaries[self.gpu];
        primary.retains += 1;
        let handle = primary.handle;
        state
            .contexts
            .entry(handle)
            .or_insert_with(|| Context::new(self.gpu, 0));
        Ok(handle)
    }

    unsafe fn primary_release(&self) -> DriverResult<()> {
        let mut state = self.lock();
        let primary = &mut state.primaries[self.gpu];
        primary.retains = (primary.retains.checked_sub(1))
            .ok_or_else(|| DriverError::new("cuDevicePrimaryCtxRelease", code::INVALID_CONTEXT))?;
        if primary.retains == 0 {
            let handle = primary.handle;
            self.end_context(state, handle);
        }
        Ok(())
    }

    unsafe fn primary_reset(&self) -> DriverResult<()> {
        let state = self.lock();
        let handle = state.primaries[self.gpu].handle;
        self.end_context(state, handle);
        Ok(())
    }

    fn context_create(&self, flags: u32) -> DriverResult<ContextHandle> {
        check_flags("cuCtxCreate", flags)?;
        let mut state = self.healthy()?;
        let handle = ContextHandle(state.new_id());
        state.contexts.insert(handle, Context::new(self.gpu, flags));
        Ok(handle)
    }

    unsafe fn context_destroy(&self, context: ContextHandle) -> DriverResult<()> {
        let mut state = self.lock();
        state.context("cuCtxDestroy", context)?;
        state.current.retain(|_, current| *current != context);
        self.end_context(state, context);
        Ok(())
    }

    fn context_current(&self) -> DriverResult<Option<(ContextHandle, u32)>> {
        let state = self.lock();
        let current = state.current.get(&thread::current().id());
        Ok(current.and_then(|handle| Some((*handle, state.contexts.get(handle)?.gpu as u32))))
    }

    fn context_set_current(&self, context: Option<ContextHandle>) -> DriverResult<()> {
        let (mut state, thread) = (self.lock(), thread::current().id());
        match context {
            Some(context) => {
                state.context("cuCtxSetCurrent", context)?;
                state.current.insert(thread, context)
            }
            None => state.current.remove(&thread),
        };
        Ok(())
    }

    fn limit(&self, context: ContextHandle, limit: i32) -> DriverResult<usize> {
        const CALL: &str = "cuCtxGetLimit";
        let limits = self.healthy()?.context(CALL, context)?.limits;
        let value = limits.get(limit as usize).copied();
        value.ok_or_else(|| DriverError::new(CALL, code::INVALID_VALUE))
    }

    fn set_limit(&self, context: ContextHandle, limit: i32, value: usize) -> DriverResult<()> {
        const CALL: &str = "cuCtxSetLimit";
        let most = match limit as usize {
            STACK_LIMIT => olivine_emulator::limits::STACK_BYTES.into(),
            _ => self.options.shape.memory_bytes,
        };
        let mut state = self.healthy()?;
        let slot = state.context(CALL, context)?.limits.get_mut(limit as usize);
        *(slot.filter(|_| value as u64 <= most))
            .ok_or_else(|| DriverError::new(CALL, code::INVALID_VALUE))? = value;
        Ok(())
    }

    fn cache_config(&self, context: ContextHandle) -> DriverResult<i32> {
        Ok(self
            .healthy()?
            .context("cuCtxGetCacheConfig", context)?
            .cache_config)
    }

    fn set_cache_config(&self, context: ContextHandle, config: i32) -> DriverResult<()> {
        const CALL: &str = "cuCtxSetCacheConfig";
        if !(0..=3).contains(&config) {
            return Err(DriverError::new(CALL, code::INVALID_VALUE));
        }
        self.healthy()?.context(CALL, context)?.cache_config = config;
        Ok(())
    }

    fn context_flags(&self, context: ContextHandle) -> DriverResult<u32> {
        Ok(self.healthy()?.context("cuCtxGetFlags", context)?.flags)
    }

    fn set_context_flags(&self, context: ContextHandle, flags: u32) -> DriverResult<()> {
        check_flags("cuCtxSetFlags", flags)?;
        self.healthy()?.context("cuCtxSetFlags", context)?.flags = flags;
        Ok(())
    }
}
