//! Passing 16-bit operands through shared memory to `mma`.
//!
//! A tile of `WIDTH` × `DEPTH` keeps the operand's own direction, in lines of 16-byte pieces.

use olivine_device::hardware::{SharedAddress, copy_async, mma};
use olivine_device::thread;

use super::Strides;

/// Where `piece` of `line` lies in a tile whose lines have `len` elements, a power of two.
/// The swizzle puts the same piece of eight consecutive lines into different banks.
#[inline(always)]
fn offset(len: u32, line: u32, piece: u32) -> u32 {
    let pieces = (len / 8).max(1);
    let swizzle = line * pieces.min(8) / 8 % pieces.min(8);
    (line * pieces + (piece ^ swizzle)) * 16
}

/// One thread's part in copying an operand's tiles: a few pieces, `spacing` lines apart.
pub struct Loader<T, const WIDTH: u32, const DEPTH: u32, const THREADS: u32> {
    source: *const T,
    along_k: bool,
    spacing: u32,
    pitch: usize,
    offset: u32,
    /// What is left of the operand, counted from the thread's first element.
    lines_left: i32,
    elements_left: i32,
}

impl<T, const WIDTH: u32, const DEPTH: u32, const THREADS: u32> Loader<T, WIDTH, DEPTH, THREADS> {
    /// `outer` is the tile's start and the operand's end, and `k` a start and a length.
    #[inline(always)]
    pub fn new(operand: *const T, strides: Strides, outer: (u32, u32), k: (u32, u32)) -> Self {
        let (t, along_k) = (thread::thread_idx_x(), strides.along_k());
        let outer = (outer.0, outer.1 - outer.0);
        let share = |len: u32| {
            let pieces = (len / 8).max(1);
            let (line, piece) = (t / pieces, t % pieces);
            (line, piece, THREADS / pieces, offset(len, line, piece))
        };
        let ((line, piece, spacing, offset), pitch, lines, elements) = match along_k {
            true => (share(DEPTH), strides.outer, outer, k),
            false => (share(WIDTH), strides.k, k, outer),
        };
        Self {
            source: operand.wrapping_add(
                (lines.0 + line) as usize * pitch + (elements.0 + piece * 8) as usize,
            ),
            along_k,
            spacing,
            pitch,
            offset,
            lines_left: lines.1 as i32 - line as i32,
            elements_left: elements.1 as i32 - piece as i32 * 8,
        }
    }

    /// Starts to copy the next tile, with zeros past the operand's edges.
    ///
    /// # Safety
    /// The operand is valid and lies in aligned vectors, and no thread is reading `tile`.
    #[inline(always)]
    pub unsafe fn load(&mut self, tile: SharedAddress) {
        let bytes = self.elements_left.clamp(0, 8) as u32 * 2;
        let mut source = self.source;
        for i in 0..const { WIDTH * DEPTH / 8 / THREADS } {
            let valid = if ((i * self.spacing) as i32) < self.lines_left {
                bytes
            } else {
                0
            };
            // SAFETY: only `valid` bytes, which are within the operand, are read.
            unsafe {
                copy_async::copy_padded::<16>(
                    tile + self.offset + i * THREADS * 16,
                    source.cast(),
                    valid,
                )
            };
            source = source.wrapping_add(self.spacing as usize * self.pitch);
        }
        if self.along_k {
            self.source = self.source.wrapping_add(DEPTH as usize);
            self.elements_left -= DEPTH as i32;
        } else {
            self.source = source;
            self.lines_left -= DEPTH as i32;
        }
    }
}

/// One lane's part in reading a warp's squares of 16 × 16 from a tile.
pub struct Reader<const WIDTH: u32, const DEPTH: u32> {
    along_k: bool,
    offset: u32,
}

impl<const WIDTH: u32, const DEPTH: u32> Reader<WIDTH, DEPTH> {
    /// The lane names a line of the 8 × 8 piece at (`outer`, `k`) in the warp's first square.
    #[inline(always)]
    pub fn new(strides: Strides, outer: u32, k: u32) -> Self {
        let (line, along_k) = (thread::thread_idx_x() % 8, strides.along_k());
        let offset = if along_k {
            offset(DEPTH, outer + line, k / 8)
        } else {
            offset(WIDTH, k + line, outer / 8)
        };
        Self { along_k, offset }
    }

    /// `N` squares side by side, `slice` squares further along k.
    ///
    /// # Safety
    /// The whole warp calls this together, on a complete tile that has those squares.
    #[inline(always)]
    pub unsafe fn read<const N: usize>(&self, tile: SharedAddress, slice: u32) -> [[u32; 4]; N] {
        // Moving along a line is `^`, because of the swizzle.
        let square = |len: u32, down: u32, along: u32| {
            tile + (self.offset ^ (along * 32)) + down * 16 * len * 2
        };
        // SAFETY: the caller's promise.
        unsafe {
            if self.along_k {
                core::array::from_fn(|i| mma::load_matrices(square(DEPTH, i as u32, slice)))
            } else {
                core::array::from_fn(|i| {
                    mma::load_matrices_transposed(square(WIDTH, slice, i as u32))
                })
            }
        }
    }
}
