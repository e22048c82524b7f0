//! An array of remembered accesses, in cells that are as wide as the accesses so far allow.
//!
//! Mostly a warp's lanes access 32 elements side by side. One striped cell then stands for all 32,
//! which saves both memory and time. The first access that does not fit splits the cells for good.

use std::ops::Range;

use super::race::Access;
use crate::registers::LANES;

/// A shift at which one cell covers any plane.
pub(super) const WHOLE: u32 = 31;
/// The shift from a lane's element to the warp's stripe.
pub(super) const STRIPE: u32 = LANES.ilog2();

/// One cell of `N` accesses for each `1 << shift` bytes, or no cells before the first access.
pub(super) struct Plane<const N: usize> {
    len: usize,
    pub shift: u32,
    /// Whether any of its accesses may be striped.
    pub striped: bool,
    pub cells: Vec<[Access; N]>,
}

impl<const N: usize> Plane<N> {
    pub fn new(len: usize) -> Self {
        Self {
            len,
            shift: WHOLE + 1,
            striped: false,
            cells: Vec::new(),
        }
    }

    pub fn clear(&mut self) {
        (self.shift, self.striped) = (WHOLE + 1, false);
        self.cells.clear();
    }

    #[inline(always)]
    fn indices(&self, bytes: &Range<usize>) -> Range<usize> {
        (bytes.start as u64 >> self.shift) as usize
            ..((bytes.end as u64 - 1) >> self.shift) as usize + 1
    }

    #[inline(always)]
    pub fn touched_by(&self, bytes: &Range<usize>) -> &[Access] {
        self.cells
            .get(self.indices(bytes))
            .unwrap_or_default()
            .as_flattened()
    }

    /// Makes the cells no wider than `1 << shift` bytes.
    #[inline(always)]
    pub fn narrow(&mut self, shift: u32) {
        if shift < self.shift {
            self.split(shift);
        }
    }

    /// The cells of a range whose ends are multiples of `1 << shift`.
    #[inline(always)]
    pub fn exactly(&mut self, bytes: &Range<usize>, shift: u32) -> &mut [[Access; N]] {
        self.narrow(shift);
        let indices = self.indices(bytes);
        &mut self.cells[indices]
    }

    /// The one cell of an aligned stripe of `1 << shift` bytes, unless the cells are of another size.
    #[inline(always)]
    pub fn stripe(&mut self, start: usize, shift: u32) -> Option<&mut [Access; N]> {
        if shift < self.shift && !self.striped {
            self.split(shift);
        }
        (shift == self.shift).then(|| {
            self.striped = true;
            &mut self.cells[start >> shift]
        })
    }

    /// Gives each lane's part of a stripe a cell of its own.
    pub fn unstripe(&mut self) {
        if self.striped {
            self.split(self.shift - STRIPE);
        }
    }

    #[cold]
    fn split(&mut self, shift: u32) {
        let lane_shift = self.shift.saturating_sub(STRIPE);
        let shift = if self.striped {
            shift.min(lane_shift)
        } else {
            shift
        };
        let count = self.len.div_ceil(1 << shift);
        if self.cells.len() <= 1 && !self.striped {
            let only = self
                .cells
                .first()
                .copied()
                .unwrap_or([Access::default(); N]);
            self.cells.resize(count, only);
        } else {
            let cell = |index: usize| {
                let mut cell = self.cells[index >> (self.shift - shift)];
                cell.iter_mut().for_each(|access| {
                    *access = access.of_lane((index << shift >> lane_shift) % LANES)
                });
                cell
            };
            self.cells = (0..count).map(cell).collect();
        }
        (self.shift, self.striped) = (shift, false);
    }
}
