//! What the checks remember about a stretch of memory.
//!
//! Each cell keeps its last weak write, and two of its other accesses: reads and strong writes. When
//! more than two are unordered, those furthest apart are kept. So a race with a forgotten read can
//! be missed, but none is made up. Cells are as wide as the accesses made so far allow.

use std::collections::BTreeMap;
use std::ops::Range;

use super::clock::Clock;
use super::race::{Access, Observer};
use crate::op::Scope;

pub(crate) struct Shadow {
    len: usize,
    writes: Plane<Access>,
    others: Plane<[Access; 2]>,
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

/// One cell for each `1 << shift` bytes, or no cells before the first access.
struct Plane<T> {
    shift: u32,
    cells: Vec<T>,
}

/// A shift at which one cell covers any shadow.
const WHOLE: u32 = 31;

impl<T: Copy + Default> Plane<T> {
    fn new() -> Self {
        Self {
            shift: WHOLE + 1,
            cells: Vec::new(),
        }
    }

    fn clear(&mut self) {
        self.shift = WHOLE + 1;
        self.cells.clear();
    }

    #[inline(always)]
    fn indices(&self, bytes: &Range<usize>) -> Range<usize> {
        (bytes.start as u64 >> self.shift) as usize
            ..((bytes.end as u64 - 1) >> self.shift) as usize + 1
    }

    #[inline(always)]
    fn touched_by(&self, bytes: &Range<usize>) -> &[T] {
        self.cells.get(self.indices(bytes)).unwrap_or_default()
    }

    /// The cells of a range whose ends are multiples of `1 << shift`.
    #[inline(always)]
    fn exactly(&mut self, bytes: &Range<usize>, shift: u32, len: usize) -> &mut [T] {
        if shift < self.shift {
            self.refine(shift, len);
        }
        let indices = self.indices(bytes);
        &mut self.cells[indices]
    }

    #[cold]
    fn refine(&mut self, shift: u32, len: usize) {
        let count = len.div_ceil(1 << shift);
        if self.cells.len() <= 1 {
            self.cells
                .resize(count, self.cells.first().copied().unwrap_or_default());
        } else {
            self.cells = (0..count)
                .map(|index| self.cells[index >> (self.shift - shift)])
                .collect();
        }
        self.shift = shift;
    }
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
            writes: Plane::new(),
            others: Plane::new(),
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
        if access.writes() && !access.is_strong() {
            for &other in self.others.touched_by(&bytes).as_flattened() {
                check(observer, other)?;
            }
            for write in self.writes.exactly(&bytes, shift, self.len) {
                check(observer, *write)?;
                *write = access;
            }
            return Ok(());
        }
        for &write in self.writes.touched_by(&bytes) {
            check(observer, write)?;
        }
        for pair in self.others.exactly(&bytes, shift, self.len) {
            if access.writes() || pair[0].writes() {
                record_beside_strong_write(observer, pair)?;
            } else {
                record_read(observer, pair);
            }
        }
        Ok(())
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
                .exactly(&(0..self.len), WHOLE, self.len)
                .fill(observer.access);
        }
        Ok(())
    }

    /// Any access to this memory that is not ordered before the observer.
    pub fn unordered(&self, observer: &mut Observer<'_>) -> Option<(usize, Access)> {
        let writes = self
            .writes
            .cells
            .iter()
            .enumerate()
            .map(|(index, &write)| (index << self.writes.shift, write));
        let others = self.others.cells.as_flattened().iter().enumerate();
        let others = others.map(|(index, &other)| ((index / 2) << self.others.shift, other));
        writes
            .chain(others)
            .find(|&(_, access)| !observer.follows(access))
    }

    /// Whether the thread of `access` made the last weak write, or the last strong one, to a byte.
    pub fn last_written_by(&self, offset: usize, access: Access) -> bool {
        let byte = offset..offset + 1;
        let mut recorded = self
            .writes
            .touched_by(&byte)
            .iter()
            .chain(self.others.touched_by(&byte).as_flattened());
        recorded.any(|other| other.writes() && other.same_thread(access))
    }

    /// Notes that more lanes made the weak write that was just recorded.
    pub fn mark_joint(&mut self, bytes: Range<usize>) {
        let indices = self.writes.indices(&bytes);
        self.writes.cells[indices]
            .iter_mut()
            .for_each(|write| *write = write.joint());
    }

    /// The last strong write to a byte.
    pub fn strong_write(&self, offset: usize) -> Option<Access> {
        self.others
            .touched_by(&(offset..offset + 1))
            .first()
            .map(|pair| pair[0])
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

    pub fn define(&mut self, bytes: Range<usize>) {
        if bytes.len() == self.len {
            self.undefined = Undefined::None;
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
fn record_read(observer: &mut Observer<'_>, pair: &mut [Access; 2]) {
    let access = observer.access;
    let index = if observer.follows(pair[0]) {
        0
    } else {
        usize::from(
            pair[0].distance(access) >= pair[0].distance(pair[1]) || observer.follows(pair[1]),
        )
    };
    pair[index] = access;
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
