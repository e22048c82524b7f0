//! Runs a launch.
//!
//! [`Plan`] checks its shape. Each [`worker`] takes clusters of blocks (by default a cluster is one
//! block), and gives their warps turns. In its [`turn`] a warp runs the lanes that are at the same
//! instruction together, and lets the others go on whenever those must wait.

pub(crate) mod barrier;
mod call;
pub(crate) mod cluster;
mod context;
mod gather;
mod grid;
mod plan;
mod random;
pub(crate) mod special;
pub(crate) mod stack;
mod turn;
pub(crate) mod warp;
mod worker;

use std::num::NonZero;
use std::thread;

pub(crate) use context::Context;
pub(crate) use grid::Grid;
pub(crate) use plan::Plan;
use worker::Worker;

use crate::machine::Device;
use crate::program::Program;
use crate::{Error, Launch, Order, Work};

pub(crate) fn launch(
    device: &Device,
    program: &Program,
    launch: &Launch<'_>,
    order: &Order,
) -> Result<Work, Error> {
    let grid = &Grid::new(device, program, launch, order)?;
    thread::scope(|scope| {
        // Short launches, which are most, finish before the helpers are called for.
        let call_helpers = || {
            let cores = launch
                .cores
                .or(thread::available_parallelism().ok().map(NonZero::get));
            let wanted = if launch.seed.is_some() {
                1
            } else {
                cores.unwrap_or(1)
            };
            for _ in 1..wanted.min(grid.clusters_left() as usize + 1) {
                // A helper that cannot start leaves its share to the others.
                drop(
                    thread::Builder::new()
                        .name("olivine-emulator".into())
                        .spawn_scoped(scope, || Worker::run(grid, None)),
                );
            }
        };
        Worker::run(grid, Some(&call_helpers));
    });
    grid.outcome()
}
