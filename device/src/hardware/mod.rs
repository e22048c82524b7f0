//! Asynchronous copies, tensor cores and clusters.
//!
//! | module | instructions | hardware from | on older GPUs | emulator |
//! |---|---|---|---|---|
//! | [`copy_async`] | `cp.async` | `sm_80` | an ordinary copy | yes |
//! | [`mma`] | `ldmatrix`, `mma` | `sm_75`, some `sm_80` | see each function | yes |
//! | [`mbarrier`] | `mbarrier` | `sm_90` | | yes |
//! | [`tma`] | `cp.async.bulk`, `.tensor` | `sm_90` | | not `.tensor` |
//! | [`cluster`] | `barrier.cluster`, `mapa` | `sm_90` | | yes |
//! | [`wgmma`] | `wgmma`, `setmaxnreg` | `sm_90a` alone | | no |
//!
//! A module that holds an instruction which its target lacks does not load. Choose a path with
//! [`sm`](crate::sm) or [`wgmma::is_available`]: both are constants by the time that
//! PTX is written, so the other path is not in it.
//!
//! These are thin wrappers, and the PTX ISA manual is the reference for their layouts.

mod address;
pub mod cluster;
pub mod copy_async;
pub mod mbarrier;
pub mod mma;
pub mod tma;
pub mod wgmma;

pub use address::SharedAddress;
