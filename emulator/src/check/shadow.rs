//! What the checks remember about a stretch of memory.
//!
//! Each cell keeps its last weak write, and two of its other accesses: reads and strong writes. When
//! more than two are unordered, those furthest apart are kept. So a race with a forgotten read can
//! be missed, but none is made up.

use std::collections::BTreeMap;
use std::ops::Range;

use super::clock::Clock;
use super::plane::{Plane, WHOLE};
use super::race::{Access, Observer};
use crate::op::Scope;
use crate::registers::{Mask, Row, lanes_of};

pub(crate) struct Shadow {
    len: usize,
    writes: Plane<1>,
    others: Plane<2>,
    undefined: Undefined,
    /// What was released through each offset, for each scope and the block or cluster that it means.
    pub releases: BTreeMap<(usize, Scope, u32), Clock>,
}

enum Undefined {
    None,
    All,
    /// A set bit stands for an uninitialised one.
    Bits(Box<[u8]>),
}

impl Shadow {
    pub fn new(len: usize, defined: bool) -> Self {
        let undefined = if defined {
            Undefined::None
        } else {
            Undefined::All
        };
        Self {
            len,
            writes: Plane::new(len),
            others: Plane::new(len),
            undefined,
            releases: BTreeMap::new(),
        }
    }

    /// Forgets everything, for a new block's shared memory.
    pub fn reset(&mut self) {
        self.writes.clear();
        self.others.clear();
        self.releases.clear();
        self.undefined = Undefined::All;
    }

    /// Records the observer's access to `bytes`, whose ends are multiples of `1 << shift`, or returns
    /// the access that it races with.
    #[inline(always)]
    pub fn access(
        &mut self,
        observer: &mut Observer<'_>,
        bytes: Range<usize>,
        shift: u32,
    ) -> Result<(), Access> {
        let access = observer.access;
        check_plane(&mut self.writes, observer, &bytes)?;
        if access.writes() {
            check_plane(&mut self.others, observer, &bytes)?;
        }
        if access.writes() && !access.is_strong() {
            self.writes
                .exactly(&bytes, shift)
                .iter_mut()
                .for_each(|cell| *cell = [access]);
            return Ok(());
        }
        for pair in self.others.exactly(&bytes, shift) {
            if access.writes() || pair[0].writes() {
                record_beside_strong_write(observer, pair)?;
            } else {
                record_read(pair, access, |earlier| observer.follows(earlier));
            }
        }
        Ok(())
    }

    /// Records a whole warp's weak access to an aligned stripe of `1 << shift` bytes, if it is plain
    /// to see that there is no race. If not, its lanes must be recorded one by one.
    #[inline(always)]
    pub fn try_stripe(&mut self, observer: &Observer<'_>, start: usize, shift: u32) -> bool {
        let (access, bytes) = (observer.access, start..start + (1 << shift));
        let (same_writes, same_others) = (self.writes.shift == shift, self.others.shift == shift);
        let is_harmless = |other: &Access| {
            !(access.writes() || other.writes()) || observer.warp_follows(*other, same_others)
        };
        if !self
            .writes
            .touched_by(&bytes)
            .iter()
            .all(|&write| observer.warp_follows(write, same_writes))
            || !self.others.touched_by(&bytes).iter().all(is_harmless)
        {
            return false;
        }
        if access.writes() {
            return self
                .writes
                .stripe(start, shift)
                .map(|cell| *cell = [access])
                .is_some();
        }
        let pair = self.others.stripe(start, shift);
        pair.map(|pair| record_read(pair, access, |earlier| observer.warp_follows(earlier, true)))
            .is_some()
    }

    /// Records weak accesses of `1 << shift` bytes, at `offsets` less `start`, for as long as it is
    /// plain to see that there is no race. Returns the lanes that are left for [`access`](Self::access).
    pub fn try_lanes(
        &mut self,
        observer: &Observer<'_>,
        lanes: Mask,
        offsets: &Row,
        start: u64,
        shift: u32,
    ) -> Mask {
        let (first, writes) = (observer.access, observer.access.writes());
        if first.is_strong() {
            return lanes;
        }
        if writes {
            self.writes.narrow(shift)
        } else {
            self.others.narrow(shift)
        }
        // Each access must be within one cell of each plane, and be all of the cell that records it.
        let striped = if writes {
            self.writes.striped
        } else {
            self.others.striped
        };
        if striped || self.writes.shift < shift || self.others.shift < shift {
            return lanes;
        }
        let (write_shift, other_shift) = (self.writes.shift, self.others.shift);
        let (last_writes, pairs) = (
            self.writes.cells.as_mut_slice(),
            self.others.cells.as_mut_slice(),
        );
        let mut recent = [u64::MAX; 2];
        for lane in lanes_of(lanes) {
            let offset = offsets[lane] - start;
            // Two lanes that read the same bytes stand for any more.
            if !writes && recent == [offset; 2] {
                continue;
            }
            recent = [recent[1], offset];
            let access = first.by_thread(first.thread() + lane as u32);
            let follows = |earlier| observer.lane_follows(access, earlier);
            let write = last_writes.get_mut((offset >> write_shift) as usize);
            let pair = pairs.get_mut((offset >> other_shift) as usize);
            match (write, pair) {
                (Some([write]), pair)
                    if writes
                        && follows(*write)
                        && pair
                            .as_ref()
                            .is_none_or(|pair| follows(pair[0]) && follows(pair[1])) =>
                {
                    *write = access;
                }
                (write, Some(pair))
                    if !writes
                        && write.as_ref().is_none_or(|write| follows(write[0]))
                        && (!pair[0].writes() || follows(pair[0])) =>
                {
                    record_read(pair, access, |earlier| {
                        !earlier.writes() && follows(earlier)
                    });
                }
                _ => return lanes >> lane << lane,
            }
        }
        0
    }

    /// As [`access`](Self::access), for a copy's range of any length.
    pub fn transfer(
        &mut self,
        observer: &mut Observer<'_>,
        bytes: Range<usize>,
    ) -> Result<(), Access> {
        let end = if bytes.end == self.len { 0 } else { bytes.end };
        let shift = (bytes.start | end).trailing_zeros().min(WHOLE);
        self.access(observer, bytes, shift)?;
        if shift == WHOLE && observer.access.writes() {
            // All that came before is ordered before this write, so the cells can be wide again.
            let undefined = std::mem::replace(&mut self.undefined, Undefined::None);
            *self = Self {
                undefined,
                ..Self::new(self.len, true)
            };
            self.writes
                .exactly(&(0..self.len), WHOLE)
                .fill([observer.access]);
        }
        Ok(())
    }

    /// Any access to this memory that is not ordered before the observer, which is no kernel's.
    pub fn unordered(&self, observer: &mut Observer<'_>) -> Option<(usize, Access)> {
        let writes = self
            .writes
            .cells
            .iter()
            .enumerate()
            .map(|(index, &[write])| (index << self.writes.shift, write));
        let others = self.others.cells.as_flattened().iter().enumerate();
        let others = others.map(|(index, &other)| ((index / 2) << self.others.shift, other));
        writes
            .chain(others)
            .find(|&(_, access)| !observer.follows(access))
    }

    /// Whether the thread of `access` made the last weak write, or the last strong one, to a byte.
    pub fn last_written_by(&mut self, offset: usize, access: Access) -> bool {
        self.writes.unstripe();
        let byte = offset..offset + 1;
        let mut recorded = self
            .writes
            .touched_by(&byte)
            .iter()
            .chain(self.others.touched_by(&byte));
        recorded.any(|other| other.writes() && other.same_thread(access))
    }

    /// Notes that more lanes made the weak write that was just recorded.
    pub fn mark_joint(&mut self, bytes: Range<usize>) {
        self.writes
            .exactly(&bytes, WHOLE)
            .iter_mut()
            .for_each(|[write]| *write = write.joint());
    }

    /// The last strong write to a byte.
    pub fn strong_write(&self, offset: usize) -> Option<Access> {
        self.others
            .touched_by(&(offset..offset + 1))
            .first()
            .copied()
            .filter(|access| access.writes())
    }

    /// The uninitialised bits, unless there are none.
    #[inline(always)]
    pub fn undefined_bits(&mut self) -> Option<&mut [u8]> {
        if let Undefined::None = self.undefined {
            None
        } else {
            Some(self.undefined_bits_or_zeros())
        }
    }

    #[inline(always)]
    pub fn undefined_bits_or_zeros(&mut self) -> &mut [u8] {
        match self.undefined {
            Undefined::Bits(ref mut bits) => bits,
            _ => self.spell_out_undefined(),
        }
    }

    #[cold]
    fn spell_out_undefined(&mut self) -> &mut [u8] {
        let byte = if let Undefined::All = self.undefined {
            0xFF
        } else {
            0
        };
        self.undefined = Undefined::Bits(vec![byte; self.len].into());
        self.undefined_bits_or_zeros()
    }

    pub fn define_all(&mut self) {
        self.undefined = Undefined::None;
    }

    pub fn define(&mut self, bytes: Range<usize>) {
        if bytes.len() == self.len {
            self.define_all();
        } else if let Some(bits) = self.undefined_bits() {
            bits[bytes].fill(0);
        }
    }
}

#[inline(always)]
fn check(observer: &mut Observer<'_>, earlier: Access) -> Result<(), Access> {
    if observer.races_with(earlier) {
        Err(earlier)
    } else {
        Ok(())
    }
}

#[inline(always)]
fn check_plane<const N: usize>(
    plane: &mut Plane<N>,
    observer: &mut Observer<'_>,
    bytes: &Range<usize>,
) -> Result<(), Access> {
    if plane
        .touched_by(bytes)
        .iter()
        .all(|&earlier| observer.warp_follows(earlier, false))
    {
        return Ok(());
    }
    plane.unstripe();
    plane
        .touched_by(bytes)
        .iter()
        .try_for_each(|&earlier| check(observer, earlier))
}

#[inline(always)]
fn record_read(pair: &mut [Access; 2], access: Access, mut follows: impl FnMut(Access) -> bool) {
    let keeps_first = !follows(pair[0])
        && (pair[0].writes()
            || pair[0].distance(access) >= pair[0].distance(pair[1])
            || follows(pair[1]));
    pair[usize::from(keeps_first)] = access;
}

/// A strong write lives in a pair's first place. It stands for the strong writes before it: an
/// atomic observes the one that it follows.
fn record_beside_strong_write(
    observer: &mut Observer<'_>,
    pair: &mut [Access; 2],
) -> Result<(), Access> {
    check(observer, pair[0])?;
    check(observer, pair[1])?;
    let access = observer.access;
    if access.writes() {
        if !pair[0].writes()
            && (!pair[0].is_strong() || observer.follows(pair[1]))
            && pair[0].agent != 0
        {
            pair[1] = pair[0];
        }
        pair[0] = access;
    } else {
        if access.is_strong() && !access.same_thread(pair[0]) {
            pair[0].mark_observed();
        }
        pair[1] = access;
    }
    Ok(())
}
