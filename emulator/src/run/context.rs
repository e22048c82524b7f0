//! What an instruction can reach while it runs.

use super::Grid;
use super::cluster::{Activity, Block, Common};
use super::warp::Warp;
use super::worker::Tools;
use crate::FindingKind;
use crate::fault::Fault;
use crate::registers::Mask;

pub(crate) struct Context<'a> {
    pub grid: &'a Grid<'a>,
    pub cluster: &'a mut Common,
    pub warp: &'a mut Warp,
    pub tools: &'a mut Tools,
    pub activity: &'a mut Activity,
    pub pc: u32,
    /// Since the last backward branch, something was read that another thread may change.
    pub polled: bool,
    /// Since then, memory that other threads can see was changed.
    pub wrote: bool,
}

impl<'a> Context<'a> {
    pub fn new(
        grid: &'a Grid<'a>,
        cluster: &'a mut Common,
        warp: &'a mut Warp,
        tools: &'a mut Tools,
        activity: &'a mut Activity,
    ) -> Self {
        Self {
            grid,
            cluster,
            warp,
            tools,
            activity,
            pc: 0,
            polled: false,
            wrote: false,
        }
    }

    pub fn active(&self) -> Mask {
        self.warp.registers.active
    }

    pub fn first_lane(&self) -> usize {
        self.active().trailing_zeros() as usize % 32
    }

    pub fn block(&mut self) -> &mut Block {
        &mut self.cluster.blocks[self.warp.rank]
    }

    /// Names a thread of this block.
    pub fn name_thread(&self, thread: u32) -> String {
        self.grid
            .plan
            .shape
            .name_thread(self.cluster.blocks[self.warp.rank].number, thread)
    }

    pub fn name_lane(&self, lane: usize) -> String {
        self.name_thread(self.warp.thread(lane))
    }

    /// A fault of one lane at the current instruction. `deed` says what the lane does there.
    #[cold]
    pub fn fault(
        &self,
        kind: FindingKind,
        summary: impl Into<String>,
        lane: usize,
        deed: &str,
    ) -> Fault {
        let listing = &self.grid.program.listing;
        Fault::new(kind, summary)
            .at(listing, self.pc, format!("{} {deed}", self.name_lane(lane)))
            .note(format!("in kernel `{}`", listing.kernel))
    }

    /// Runs `f` with other lanes active.
    pub fn with_lanes<T>(&mut self, lanes: Mask, f: impl FnOnce(&mut Self) -> T) -> T {
        let active = std::mem::replace(&mut self.warp.registers.active, lanes);
        let result = f(self);
        self.warp.registers.active = active;
        result
    }
}
