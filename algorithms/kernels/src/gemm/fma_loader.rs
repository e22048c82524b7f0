//! Copying the operands of the FMA kernels to shared memory, as `f32` with k outermost.
//!
//! Edges need no checks. Past the last row or column a thread copies that one again, into sums that
//! are never stored, and the odd part of k comes first, behind zeros.

use core::ops::Range;

use olivine_device::hardware::{SharedAddress, copy_async};
use olivine_device::{ptx, thread};

use super::{Element, Strides};
use crate::unroll::unroll;

/// The k in one stage.
pub const DEPTH: u32 = 8;
/// A stage's copies are started in this many rounds. In one burst they would hold up the reads.
pub const ROUNDS: u32 = 4;
/// After the stage with the zeros and the next, each lies a whole [`DEPTH`] past the last.
pub const EARLY_STAGES: u32 = 2;
const MOST_PIECES: usize = 16;

/// From one k of a stage to the next. The padding puts the eight into different banks.
pub const fn line_bytes(width: u32) -> u32 {
    (width + 4) * 4
}

/// The `width` rows of A, or columns of B, that a block multiplies.
pub struct Operand<T> {
    first: *const T,
    strides: Strides,
    /// How many rows or columns lie from the first to the matrix's edge.
    left: u32,
    width: u32,
}

impl<T: Element> Operand<T> {
    #[inline(always)]
    pub fn new(matrix: *const T, strides: Strides, outer: Range<u32>, k: u32, width: u32) -> Self {
        Self {
            first: matrix
                .wrapping_add(outer.start as usize * strides.outer + k as usize * strides.k),
            strides,
            left: outer.end - outer.start,
            width,
        }
    }

    /// Whether it can be copied [`by_vectors`](Self::by_vectors).
    #[inline(always)]
    pub fn is_in_vectors(&self) -> bool {
        size_of::<T>() == 4
            && !self.strides.along_k()
            && self.strides.in_vectors::<T>(self.first.addr())
            && self.left.min(self.width).is_multiple_of(4)
    }

    #[inline(always)]
    pub fn by_vectors(&self, threads: u32) -> Loader<T> {
        let (t, across) = (thread::thread_idx_x(), threads / DEPTH);
        self.loader(4, across, t % across, t / across)
    }

    /// Takes any strides. Neighbouring threads read along the shorter.
    #[inline(always)]
    pub fn by_elements(&self, threads: u32) -> Loader<T> {
        let (t, across) = (thread::thread_idx_x(), threads / DEPTH);
        let (x, k) = if self.strides.k < self.strides.outer {
            (t / DEPTH, t % DEPTH)
        } else {
            (t % across, t / across)
        };
        self.loader(1, across, x, k)
    }

    /// For the thread at (`x`, `k`) of `across` × [`DEPTH`], which copies pieces of `piece` elements.
    #[inline(always)]
    fn loader(&self, piece: u32, across: u32, x: u32, k: u32) -> Loader<T> {
        let mut sources = [self.first; MOST_PIECES];
        unroll!(for i in 0..MOST_PIECES {
            let outer = ((x + i as u32 * across) * piece).min(self.left - piece);
            sources[i] = self.first.wrapping_add(outer as usize * self.strides.outer);
        });
        Loader {
            sources,
            k_bytes: self.strides.k.wrapping_mul(size_of::<T>()),
            k,
            offset: k * line_bytes(self.width) + x * piece * 4,
            piece,
            spacing: across * piece,
            width: self.width,
        }
    }
}

/// One thread's part in copying an [`Operand`]: a few pieces of one line of each stage.
pub struct Loader<T> {
    /// The pieces that it copied last.
    sources: [*const T; MOST_PIECES],
    k_bytes: usize,
    /// Its line, and where in a stage its first piece goes.
    k: u32,
    offset: u32,
    /// The length of a piece, the distance between two, and the length of a line, in elements.
    piece: u32,
    spacing: u32,
    width: u32,
}

impl<T: Element> Loader<T> {
    #[inline(always)]
    pub fn line_bytes(&self) -> u32 {
        line_bytes(self.width)
    }

    /// Starts to copy stage number `step`. Call it for each of the [`EARLY_STAGES`], in order.
    ///
    /// # Safety
    /// The operand is valid for `k_length`, which is not 0, and no thread is reading the stage.
    #[inline(always)]
    pub unsafe fn load_early(&mut self, stage: SharedAddress, step: u32, k_length: u32) {
        let zeros = k_length.wrapping_neg() % DEPTH;
        let k_of = |step: u32| {
            (step * DEPTH + self.k)
                .saturating_sub(zeros)
                .min(k_length - 1)
        };
        let distance = k_of(step) - step.checked_sub(1).map_or(0, k_of);
        let is_zero = step * DEPTH + self.k < zeros;
        // SAFETY: `k_of` stays within the operand.
        unsafe {
            self.load(
                stage,
                0..ROUNDS,
                distance as usize * self.k_bytes,
                Some(is_zero),
            )
        }
    }

    /// Starts one round of copying the next stage if there `is_more`, and else the last one again.
    ///
    /// # Safety
    /// The early stages have been started, `is_more` is true to k, and no thread is reading the stage.
    #[inline(always)]
    pub unsafe fn load_next(&mut self, stage: SharedAddress, round: u32, is_more: bool) {
        let distance = self.k_bytes.wrapping_mul(DEPTH as usize);
        // SAFETY: the caller's promise.
        unsafe {
            self.load(
                stage,
                round..round + 1,
                if is_more { distance } else { 0 },
                None,
            )
        }
    }

    /// # Safety
    /// The sources are valid once moved by `bytes`, and no thread is reading the stage.
    #[inline(always)]
    unsafe fn load(
        &mut self,
        stage: SharedAddress,
        rounds: Range<u32>,
        bytes: usize,
        is_zero: Option<bool>,
    ) {
        unroll!(for i in 0..MOST_PIECES {
            let x = i as u32 * self.spacing;
            if rounds.contains(&(x * ROUNDS / self.width.max(1))) {
                self.sources[i] = self.sources[i].wrapping_byte_add(bytes);
                let to = stage + self.offset + x * 4;
                // SAFETY: the caller's promise, and the piece is this thread's alone.
                unsafe {
                    match self.piece {
                        4 => copy::<T, 16>(to, self.sources[i], is_zero),
                        _ => copy::<T, 4>(to, self.sources[i], is_zero),
                    }
                }
            }
        });
    }
}

/// Fills `BYTES` with `f32`s. `is_zero` is `None` where it never is, which saves instructions.
///
/// # Safety
/// As for [`copy_async::copy`].
#[inline(always)]
unsafe fn copy<T: Element, const BYTES: u32>(
    to: SharedAddress,
    from: *const T,
    is_zero: Option<bool>,
) {
    // SAFETY: the caller's promise.
    unsafe {
        match is_zero {
            _ if size_of::<T>() != 4 => {
                let value = if is_zero == Some(true) {
                    0.0
                } else {
                    from.read().to_f32()
                };
                ptx!("st.shared.f32 [{}], {};", in(reg32) to.get(), in(reg32) value, options(nostack));
            }
            Some(is_zero) => {
                copy_async::copy_padded::<BYTES>(to, from.cast(), if is_zero { 0 } else { BYTES })
            }
            None => copy_async::copy::<BYTES>(to, from.cast()),
        }
    }
}
