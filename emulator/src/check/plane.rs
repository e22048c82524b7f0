//! An array of remembered accesses, in cells that are as wide as the accesses so far allow.
//!
//! Mostly a warp's lanes access elements side by side. One striped cell then stands for the whole
//! run, wherever it starts, which saves both memory and time. The first access that is no such run
//! flattens the plane for good, into cells of one size.

use std::ops::Range;

use super::race::Access;

/// A shift at which one cell covers any plane.
pub(super) const WHOLE: u32 = 31;
/// The runs that a plane may have, unless it is large. More would be slow to insert into.
const MOST_RUNS: usize = 1024;

/// Cells of `N` accesses, or none before the first access.
pub(super) struct Plane<const N: usize> {
    len: usize,
    /// Where each cell ends. It is empty in a flat plane.
    ends: Vec<u32>,
    /// Every cell starts at a multiple of `1 << shift` bytes, which is its size in a flat plane.
    pub shift: u32,
    /// The shift of the elements that striped accesses are made of, if there may be any.
    element: Option<u32>,
    pub cells: Vec<[Access; N]>,
}

impl<const N: usize> Plane<N> {
    pub fn new(len: usize) -> Self {
        Self {
            len,
            ends: Vec::new(),
            shift: WHOLE,
            element: None,
            cells: Vec::new(),
        }
    }

    pub fn clear(&mut self) {
        (self.shift, self.element) = (WHOLE, None);
        self.ends.clear();
        self.cells.clear();
    }

    #[inline(always)]
    pub fn is_flat(&self) -> bool {
        self.ends.is_empty() && !self.cells.is_empty()
    }

    /// Whether its striped accesses are of elements of `1 << shift` bytes.
    pub fn has_elements(&self, shift: u32) -> bool {
        self.element == Some(shift)
    }

    /// The cell that holds a byte.
    #[inline(always)]
    pub fn index(&self, offset: usize) -> usize {
        match *self.ends.as_slice() {
            [] => offset >> self.shift,
            // Warps mostly work their way up, into what is left of the last run.
            [.., before, _] if before as usize <= offset => self.ends.len() - 1,
            _ => self.ends.partition_point(|&end| end as usize <= offset),
        }
    }

    /// The bytes of a cell.
    #[inline(always)]
    pub fn bytes(&self, index: usize) -> Range<usize> {
        match self.ends.get(index) {
            Some(&end) => {
                self.ends[..index].last().map_or(0, |&start| start as usize)..end as usize
            }
            None => index << self.shift..(index + 1) << self.shift,
        }
    }

    #[inline(always)]
    fn indices(&self, bytes: &Range<usize>) -> Range<usize> {
        let first = self.index(bytes.start);
        match self.ends.get(first) {
            Some(&end) if bytes.end <= end as usize => first..first + 1,
            _ => first..self.index(bytes.end - 1) + 1,
        }
    }

    #[inline(always)]
    pub fn touched_by(&self, bytes: &Range<usize>) -> &[Access] {
        self.cells
            .get(self.indices(bytes))
            .unwrap_or_default()
            .as_flattened()
    }

    /// Each access, with the first byte of its cell, as the thread that touched that byte made it.
    pub fn accesses(&self) -> impl Iterator<Item = (usize, Access)> {
        self.cells.iter().enumerate().flat_map(|(index, cell)| {
            let start = self.bytes(index).start;
            cell.map(|access| (start, self.made_at(access, start)))
        })
    }

    /// What one thread did at a byte, of an access that may be striped.
    pub fn made_at(&self, access: Access, offset: usize) -> Access {
        access.of_element(offset >> self.element.unwrap_or(0))
    }

    /// Makes the plane flat, with cells no wider than `1 << shift` bytes.
    #[inline(always)]
    pub fn narrow(&mut self, shift: u32) {
        if shift < self.shift || !self.is_flat() {
            self.flatten(shift);
        }
    }

    /// The cells of a range whose ends are multiples of `1 << shift`. The plane is flat afterwards.
    #[inline(always)]
    pub fn exactly(&mut self, bytes: &Range<usize>, shift: u32) -> &mut [[Access; N]] {
        self.narrow(shift);
        let indices = self.indices(bytes);
        &mut self.cells[indices]
    }

    /// Whether [`cut`](Self::cut) may be called.
    #[inline(always)]
    pub fn has_room(&self) -> bool {
        !self.is_flat() && self.ends.len() < MOST_RUNS.max(self.len / 64)
    }

    /// Gets ready for a stripe of elements of `1 << shift` bytes, and says whether it can take one.
    #[inline(always)]
    pub fn accepts_stripe(&mut self, shift: u32) -> bool {
        self.has_room() && *self.element.get_or_insert(shift) == shift
    }

    /// Makes runs start and end with a range, and returns the indices of its cells.
    #[inline(always)]
    pub fn cut(&mut self, bytes: &Range<usize>) -> Range<usize> {
        if self.cells.is_empty() {
            self.cells.push([Access::default(); N]);
            self.ends.push(self.len as u32);
        }
        let mut indices = self.indices(bytes);
        if bytes.end < self.ends[indices.end - 1] as usize {
            self.split(indices.end - 1, bytes.end);
        }
        if bytes.start > self.bytes(indices.start).start {
            self.split(indices.start, bytes.start);
            indices = indices.start + 1..indices.end + 1;
        }
        indices
    }

    /// Makes one run of a range.
    #[inline(always)]
    pub fn overwrite(&mut self, bytes: &Range<usize>, cell: [Access; N]) {
        let Range { start, end } = self.cut(bytes);
        if start + 1 < end {
            self.cells.drain(start..end - 1);
            self.ends.drain(start..end - 1);
        }
        self.cells[start] = cell;
    }

    #[inline(always)]
    fn split(&mut self, index: usize, at: usize) {
        self.cells.insert(index, self.cells[index]);
        self.ends.insert(index, at as u32);
        self.shift = self.shift.min(at.trailing_zeros());
    }

    /// Gives each lane's part of a stripe a cell of its own.
    pub fn unstripe(&mut self) {
        if self.element.is_some() {
            self.flatten(WHOLE);
        }
    }

    #[cold]
    fn flatten(&mut self, shift: u32) {
        let shift = shift.min(self.shift).min(self.element.unwrap_or(WHOLE));
        let count = self.len.div_ceil(1 << shift);
        if self.cells.len() <= 1 && self.element.is_none() {
            let only = self.cells.first().copied();
            self.cells
                .resize(count, only.unwrap_or([Access::default(); N]));
        } else {
            let mut cells = Vec::with_capacity(count);
            for (index, cell) in self.cells.iter().enumerate() {
                let end = self.bytes(index).end.min(self.len).div_ceil(1 << shift);
                let part = |at: usize| cell.map(|access| self.made_at(access, at << shift));
                cells.extend((cells.len()..end).map(part));
            }
            self.cells = cells;
        }
        self.ends.clear();
        (self.shift, self.element) = (shift, None);
    }
}
