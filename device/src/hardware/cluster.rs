//! Clusters: blocks that run at once and reach each other's shared memory. Needs `sm_90`.
//!
//! The launch sets the size of a cluster. Without one, each block is a cluster of its own.

macro_rules! register {
    ($(#[$doc:meta])* $name:ident = $register:literal) => {
        $(#[$doc])*
        #[inline(always)]
        pub fn $name() -> u32 {
            let value;
            // SAFETY: reads a register that never changes.
            unsafe { ptx!(concat!("mov.u32 {}, %", $register, ";"), out(reg32) value, options(pure, nomem, nostack)) };
            value
        }
    };
}

register! {
    /// This block's number in its cluster.
    rank = "cluster_ctarank"
}
register! {
    /// How many blocks a cluster has.
    size = "cluster_nctarank"
}

/// Waits for every thread of the cluster that has not exited, and sees all that they wrote.
///
/// # Safety
/// Every such thread calls this, or [`arrive`] and [`wait`], the same number of times.
#[inline(always)]
pub unsafe fn sync() {
    // SAFETY: the caller's promise.
    unsafe {
        arrive();
        wait();
    }
}

/// The first half of [`sync`], which does not wait.
///
/// # Safety
/// As for [`sync`]. The thread calls [`wait`] before it arrives again.
#[inline(always)]
pub unsafe fn arrive() {
    // SAFETY: the caller's promise.
    unsafe { ptx!("barrier.cluster.arrive;", options(nostack)) }
}

/// The second half of [`sync`].
///
/// # Safety
/// As for [`sync`]. The thread has called [`arrive`].
#[inline(always)]
pub unsafe fn wait() {
    // SAFETY: the caller's promise.
    unsafe { ptx!("barrier.cluster.wait;", options(nostack)) }
}

/// Turns a pointer into this block's shared memory into one to the same place in block `rank`.
///
/// It may be used only while that block runs: between two calls of [`sync`], for instance.
#[inline(always)]
pub fn in_block<T>(pointer: *mut T, rank: u32) -> *mut T {
    let remote: usize;
    // SAFETY: arithmetic on the address alone.
    unsafe {
        ptx!("mapa.u64 {}, {}, {};", out(reg64) remote, in(reg64) pointer.expose_provenance(), in(reg32) rank, options(pure, nomem, nostack));
    }
    core::ptr::with_exposed_provenance_mut(remote)
}

/// As [`in_block`], for a shared address.
#[inline(always)]
pub(super) fn address_in_block(address: u32, rank: u32) -> u32 {
    let remote;
    // SAFETY: arithmetic on the address alone.
    unsafe {
        ptx!("mapa.shared::cluster.u32 {}, {}, {};", out(reg32) remote, in(reg32) address, in(reg32) rank, options(pure, nomem, nostack));
    }
    remote
}
