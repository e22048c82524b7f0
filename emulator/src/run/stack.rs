//! The local memory and the calls in progress of a warp's threads.

use std::ops::Range;

use crate::check::definedness::Undefined;
use crate::memory::raw::Bytes;
use crate::op::Slot;
use crate::program::Routine;
use crate::registers::{LANES, Mask};

/// A call in progress.
pub(crate) struct Frame {
    /// The address of the `call`.
    pub caller_pc: u32,
    pub callee: usize,
    /// The callee's frame, as an offset, and the part of it that is for its own calls.
    pub start: u32,
    pub for_calls: Range<u32>,
    /// The caller's frame and the top of its stack, as offsets.
    pub caller_frame: u32,
    pub caller_top: u32,
    /// The stack that recursion and `alloca` had taken before it.
    pub caller_dynamic: u32,
    /// For a recursive call, the callee's registers as its earlier call had them.
    pub saved: Box<[u64]>,
    pub saved_undefined: Vec<(Slot, Undefined)>,
}

pub(crate) struct Stacks {
    /// The room that each lane has.
    stride: usize,
    pub bytes: Bytes,
    /// The uninitialised bits of `bytes`, when there are checks.
    pub undefined: Option<Vec<u8>>,
    /// The bytes in use in each lane.
    pub tops: [u32; LANES],
    /// How many of those recursion and `alloca` have taken.
    pub dynamic: [u32; LANES],
    pub calls: [Vec<Frame>; LANES],
}

impl Stacks {
    pub fn new(frame_bytes: u32, checks: bool) -> Self {
        let stride = (frame_bytes as usize).next_multiple_of(16);
        let undefined = checks.then(|| vec![0; LANES * stride]);
        let (tops, dynamic) = ([0; LANES], [0; LANES]);
        Self {
            stride,
            bytes: Bytes::new(LANES * stride),
            undefined,
            tops,
            dynamic,
            calls: Default::default(),
        }
    }

    pub fn start(&mut self, frame_bytes: u32) {
        (self.tops, self.dynamic) = ([frame_bytes; LANES], [0; LANES]);
        self.calls.iter_mut().for_each(Vec::clear);
        if let Some(undefined) = &mut self.undefined {
            (0..LANES).for_each(|lane| {
                undefined[lane * self.stride..][..frame_bytes as usize].fill(0xFF)
            });
        }
    }

    pub fn has_grown(&self) -> bool {
        self.stride > 0
    }

    /// Whether a group of lanes is inside a function, as opposed to the kernel.
    pub fn in_call(&self, lanes: Mask) -> bool {
        !self.calls[lanes.trailing_zeros() as usize % LANES].is_empty()
    }

    /// Whether an offset is among the arguments of a call, where no pointer may lead.
    pub fn is_for_calls(&self, kernel: &Routine, lane: usize, offset: u32) -> bool {
        match self.calls[lane].iter().rfind(|frame| frame.start <= offset) {
            Some(frame) => frame.for_calls.contains(&(offset - frame.start)),
            None => (kernel.own_bytes..kernel.frame_bytes).contains(&offset),
        }
    }

    /// Where a lane's stack starts in `bytes`.
    #[inline(always)]
    pub fn start_of(&self, lane: usize) -> usize {
        lane * self.stride
    }

    /// Moves a lane's top, and returns the host memory that this took. New bytes are uninitialised.
    pub fn set_top(&mut self, lane: usize, top: u32) -> u64 {
        let old_stride = self.stride;
        if top as usize > old_stride {
            self.stride = (top as usize).next_power_of_two().max(16);
            let (stride, tops) = (self.stride, self.tops);
            let spread = |old: &[u8], new: &mut [u8]| {
                for (lane, top) in tops.into_iter().map(|top| top as usize).enumerate() {
                    new[lane * stride..][..top].copy_from_slice(&old[lane * old_stride..][..top]);
                }
            };
            let old = std::mem::replace(&mut self.bytes, Bytes::new(LANES * stride));
            spread(old.as_slice(), self.bytes.as_mut_slice());
            if let Some(undefined) = &mut self.undefined {
                spread(
                    &std::mem::replace(undefined, vec![0; LANES * stride]),
                    undefined,
                );
            }
        }
        let (start, old_top) = (
            self.start_of(lane),
            std::mem::replace(&mut self.tops[lane], top),
        );
        if let Some(undefined) = self.undefined.as_mut().filter(|_| top > old_top) {
            undefined[start + old_top as usize..start + top as usize].fill(0xFF);
        }
        ((self.stride - old_stride) * LANES * (1 + usize::from(self.undefined.is_some()))) as u64
    }

    /// Copies within a lane's stack.
    pub fn copy(&mut self, lane: usize, to: u32, from: u32, size: u32) {
        let start = self.start_of(lane);
        let (from, to) = (
            start + from as usize..start + (from + size) as usize,
            start + to as usize,
        );
        self.bytes.as_mut_slice().copy_within(from.clone(), to);
        if let Some(undefined) = &mut self.undefined {
            undefined.copy_within(from, to);
        }
    }

    /// All that is in use, for comparing one state with another.
    pub fn words(&self) -> impl Iterator<Item = u64> {
        (0..LANES).flat_map(|lane| {
            let used = &self.bytes.as_slice()[self.start_of(lane)..]
                [..(self.tops[lane] as usize).next_multiple_of(8)];
            let words = used
                .as_chunks()
                .0
                .iter()
                .map(|&word| u64::from_le_bytes(word));
            words.chain(self.calls[lane].iter().map(|frame| frame.caller_pc.into()))
        })
    }
}
