//! Special registers.

use std::sync::LazyLock;
use std::time::{Instant, SystemTime};

use super::{Context, Grid};
use crate::check::history::coordinates;
use crate::fault::Outcome;
use crate::op::{Effect, Op};
use crate::registers::{LANES, Mask};

/// The cycles that reading the clock takes, so that a loop which waits on it soon ends.
const CLOCK_READ_CYCLES: u64 = 200;

/// A special register that keeps its value for a thread's whole life. Some have an axis.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Special {
    Thread(usize),
    BlockShape(usize),
    Block(usize),
    GridShape(usize),
    Cluster(usize),
    Clusters(usize),
    BlockInCluster(usize),
    ClusterShape(usize),
    Rank,
    Ranks,
    IsExplicitCluster,
    Lane,
    /// The lanes below, at and above the thread's own, each if its flag is set.
    LaneMask([bool; 3]),
    Warp,
    Warps,
    Sm,
    Sms,
    DynamicShared,
    TotalShared,
    /// The driver passes the address of a cooperative launch's barrier in `%envreg1` and `%envreg2`.
    WorkspaceHigh,
    WorkspaceLow,
    Constant(u64),
}

/// A block by its number in the launch, and a thread by its number in the block.
#[derive(Clone, Copy)]
pub(crate) struct Place {
    pub block: u32,
    pub thread: u32,
}

impl Special {
    pub fn from_name(name: &str) -> Option<Self> {
        let name = name.strip_prefix('%')?;
        if let Some((name, axis)) = name.split_once('.') {
            let axis = ["x", "y", "z"].iter().position(|&known| known == axis)?;
            return Some(match name {
                "tid" => Self::Thread(axis),
                "ntid" => Self::BlockShape(axis),
                "ctaid" => Self::Block(axis),
                "nctaid" => Self::GridShape(axis),
                "clusterid" => Self::Cluster(axis),
                "nclusterid" => Self::Clusters(axis),
                "cluster_ctaid" => Self::BlockInCluster(axis),
                "cluster_nctaid" => Self::ClusterShape(axis),
                _ => return None,
            });
        }
        Some(match name {
            "cluster_ctarank" => Self::Rank,
            "cluster_nctarank" => Self::Ranks,
            "is_explicit_cluster" => Self::IsExplicitCluster,
            "laneid" => Self::Lane,
            "lanemask_eq" => Self::LaneMask([false, true, false]),
            "lanemask_lt" => Self::LaneMask([true, false, false]),
            "lanemask_le" => Self::LaneMask([true, true, false]),
            "lanemask_gt" => Self::LaneMask([false, false, true]),
            "lanemask_ge" => Self::LaneMask([false, true, true]),
            "warpid" => Self::Warp,
            "nwarpid" => Self::Warps,
            "smid" => Self::Sm,
            "nsmid" => Self::Sms,
            "dynamic_smem_size" => Self::DynamicShared,
            "total_smem_size" => Self::TotalShared,
            "envreg1" => Self::WorkspaceHigh,
            "envreg2" => Self::WorkspaceLow,
            "gridid" => Self::Constant(1),
            _ if name.strip_prefix("envreg")?.parse::<u8>().ok()? < 32 => Self::Constant(0),
            _ => return None,
        })
    }

    pub fn width(self) -> u8 {
        if self == Self::IsExplicitCluster {
            1
        } else {
            64
        }
    }

    /// Whether it differs between blocks of the same rank. Those that do are equal in all lanes.
    pub fn depends_on_block(self) -> bool {
        matches!(self, Self::Block(_) | Self::Cluster(_) | Self::Sm)
    }

    pub fn read(self, grid: &Grid<'_>, Place { block, thread }: Place) -> u64 {
        let (shape, launch, config) = (&grid.plan.shape, grid.launch, &grid.device.config);
        let lane = thread % LANES as u32;
        let narrow = match self {
            Self::Thread(axis) => coordinates(thread, shape.block)[axis],
            Self::BlockShape(axis) => shape.block[axis],
            Self::Block(axis) => shape.block_index(block)[axis],
            Self::GridShape(axis) => shape.grid[axis],
            Self::Cluster(axis) => shape.block_index(block)[axis] / shape.cluster[axis],
            Self::Clusters(axis) => shape.clusters()[axis],
            Self::BlockInCluster(axis) => shape.block_index(block)[axis] % shape.cluster[axis],
            Self::ClusterShape(axis) => shape.cluster[axis],
            Self::Rank => block % shape.cluster_blocks(),
            Self::Ranks => shape.cluster_blocks(),
            Self::IsExplicitCluster => launch
                .cluster
                .or(grid.program.bounds.required_cluster)
                .map_or(0, |_| Mask::MAX),
            Self::Lane => lane,
            Self::LaneMask(flags) => {
                let parts = [(1 << lane) - 1, 1 << lane, !1 << lane];
                parts
                    .into_iter()
                    .zip(flags)
                    .map(|(part, wanted): (Mask, _)| if wanted { part } else { 0 })
                    .sum()
            }
            Self::Warp => thread / LANES as u32,
            Self::Warps => config.threads_per_sm / LANES as u32,
            Self::Sm if launch.sms.is_empty() => block % config.sm_count.max(1),
            Self::Sm => launch.sms[block as usize % launch.sms.len()],
            Self::Sms => config.sm_count,
            Self::DynamicShared => launch.shared_bytes,
            Self::TotalShared => grid.program.static_shared_bytes() as u32 + launch.shared_bytes,
            Self::WorkspaceHigh => (grid.workspace >> 32) as u32,
            Self::WorkspaceLow => grid.workspace as u32,
            Self::Constant(value) => return value,
        };
        narrow.into()
    }
}

/// Whether PTX has this special register, which the emulator lacks.
pub(crate) fn is_uncovered(name: &str) -> bool {
    let prefixes = [
        "%pm",
        "%reserved_smem",
        "%aggr_smem_size",
        "%current_graph_exec",
        "%tid",
        "%ntid",
        "%ctaid",
        "%nctaid",
    ];
    prefixes.iter().any(|prefix| name.starts_with(prefix))
}

/// The instruction that reads a special register which moves.
pub(crate) fn timer(name: &str) -> Option<Effect> {
    Some(match name {
        "%clock" | "%clock64" => |context, op| read_cycles(context, op, 0),
        "%clock_hi" => |context, op| read_cycles(context, op, 32),
        "%globaltimer" | "%globaltimer_lo" => {
            |context, op| deliver_time(context, op, nanoseconds())
        }
        "%globaltimer_hi" => |context, op| deliver_time(context, op, nanoseconds() >> 32),
        _ => return None,
    })
}

fn read_cycles(context: &mut Context<'_>, op: &Op, shift: u32) -> Outcome {
    context.cluster.cycles += CLOCK_READ_CYCLES;
    deliver_time(context, op, context.cluster.cycles >> shift)
}

/// The host's time, which never goes back.
fn nanoseconds() -> u64 {
    static START: LazyLock<(Instant, u64)> = LazyLock::new(|| {
        (
            Instant::now(),
            SystemTime::UNIX_EPOCH
                .elapsed()
                .unwrap_or_default()
                .as_nanos() as u64,
        )
    });
    START.1 + START.0.elapsed().as_nanos() as u64
}

fn deliver_time(context: &mut Context<'_>, op: &Op, time: u64) -> Outcome {
    // A loop that waits for time to pass is no deadlock, and should let other threads run.
    context.activity.progressed = true;
    context.polled = true;
    context.warp.registers.set_row(op.slots[0], &[time; LANES]);
    context.define_results(op);
    Ok(())
}
