//! GEMM with `mma`, for every GPU but Hopper. Four warps each sum 64 × 64.

use olivine_device::hardware::mma::{self, Half};
use olivine_device::hardware::{SharedAddress, copy_async};
use olivine_device::{shared, thread};

use super::output::{STRIP_ROWS, Strip};
use super::{Element, Epilogue, Geometry, Output, Strides};
use crate::unroll::unroll;

const WIDTH: u32 = 128;
const DEPTH: u32 = 32;
const STAGES: u32 = 3;
const THREADS: u32 = 128;
const TILE_BYTES: u32 = WIDTH * DEPTH * 2;
const STAGE_BYTES: u32 = 2 * TILE_BYTES;

/// Two such blocks fit an SM of any GPU since Ampere, and one fits Turing's.
pub const GEOMETRY: Geometry = Geometry {
    rows: WIDTH,
    columns: WIDTH,
    threads: THREADS,
    shared_bytes: STAGES * STAGE_BYTES,
};

/// Where the 16-byte `piece` of `line` lies in a tile, which keeps the operand's own direction.
/// The swizzle puts the same piece of eight consecutive lines into different banks.
#[inline(always)]
fn offset(along_k: bool, line: u32, piece: u32) -> u32 {
    if along_k {
        line * 64 + (piece ^ (line / 2 % 4)) * 16
    } else {
        line * 256 + (piece ^ (line % 8)) * 16
    }
}

/// One thread's part in copying an operand's tiles to shared memory: four pieces, `spacing` lines apart.
struct Loader<T> {
    source: *const T,
    along_k: bool,
    spacing: u32,
    pitch: usize,
    offset: u32,
    /// What is left of the operand, counted from the thread's first element.
    lines_left: i32,
    elements_left: i32,
}

impl<T> Loader<T> {
    #[inline(always)]
    fn new(operand: *const T, strides: Strides, outer: (u32, u32), k: (u32, u32)) -> Self {
        let (t, along_k) = (thread::thread_idx_x(), strides.along_k());
        let outer = (outer.0, outer.1 - outer.0);
        let (line, piece, spacing, pitch, lines, elements) = match along_k {
            true => (t / 4, t % 4, THREADS / 4, strides.outer, outer, k),
            false => (t / 16, t % 16, THREADS / 16, strides.k, k, outer),
        };
        Self {
            source: operand.wrapping_add(
                (lines.0 + line) as usize * pitch + (elements.0 + piece * 8) as usize,
            ),
            along_k,
            spacing,
            pitch,
            offset: offset(along_k, line, piece),
            lines_left: lines.1 as i32 - line as i32,
            elements_left: elements.1 as i32 - piece as i32 * 8,
        }
    }

    /// Starts to copy the next tile, with zeros past the operand's edges.
    ///
    /// # Safety
    /// The operand is valid and lies in aligned vectors, and no thread is reading `tile`.
    #[inline(always)]
    unsafe fn load(&mut self, tile: SharedAddress) {
        let bytes = self.elements_left.clamp(0, 8) as u32 * 2;
        let mut source = self.source;
        for i in 0..4 {
            let valid = if ((i * self.spacing) as i32) < self.lines_left {
                bytes
            } else {
                0
            };
            // SAFETY: only `valid` bytes, which are within the operand, are read.
            unsafe {
                copy_async::copy_padded::<16>(
                    tile + self.offset + i * TILE_BYTES / 4,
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

/// One lane's part in reading a warp's 64 × 16 slices of a tile.
struct Reader {
    along_k: bool,
    offset: u32,
}

impl Reader {
    /// The lane names a line of the 8 × 8 piece at (`outer`, `k`) in the slice's first square.
    #[inline(always)]
    fn new(strides: Strides, outer: u32, k: u32) -> Self {
        let (line, along_k) = (thread::thread_idx_x() % 8, strides.along_k());
        let (line, element) = if along_k {
            (outer + line, k)
        } else {
            (k + line, outer)
        };
        Self {
            along_k,
            offset: offset(along_k, line, element / 8),
        }
    }

    /// # Safety
    /// The whole warp calls this together, on a complete tile.
    #[inline(always)]
    unsafe fn read(&self, tile: SharedAddress, slice: u32) -> [[u32; 4]; 4] {
        // SAFETY: the caller's promise. Moving along a line is `^`, because of the swizzle.
        unsafe {
            if self.along_k {
                [0, 1, 2, 3]
                    .map(|i| mma::load_matrices(tile + (self.offset ^ (slice * 32)) + i * 16 * 64))
            } else {
                [0, 1, 2, 3].map(|i| {
                    mma::load_matrices_transposed(
                        tile + (self.offset ^ (i * 32)) + slice * 16 * 256,
                    )
                })
            }
        }
    }
}

/// Computes the tile that has this block's number.
///
/// # Safety
/// The launch has this [`GEOMETRY`]. The operands are valid for all that the problem describes, and
/// lie [in vectors](Strides::in_vectors).
#[inline(always)]
pub unsafe fn multiply<T: Half, C: Element, E: Epilogue>(
    a: *const T,
    b: *const T,
    output: Output<C, E>,
) {
    let memory = shared::dynamic::<f32>().cast::<f32>();
    let base = SharedAddress::of(memory);
    let p = &output.problem;
    let tile = p.tile(thread::block_idx_x(), WIDTH, WIDTH);
    let k = (tile.k_start, tile.k_length);
    let mut a = Loader::new(a, p.a, (tile.row, p.m), k);
    let mut b = Loader::new(b, p.b, (tile.column, p.n), k);
    // A call would put both loaders on the stack. `identity` gives the attribute a place to stand.
    let mut load = core::convert::identity(
        #[inline(always)]
        |stage: u32| {
            // SAFETY: a barrier has passed since this stage was last read.
            unsafe {
                a.load(base + stage);
                b.load(base + stage + TILE_BYTES);
            }
            copy_async::commit();
        },
    );

    let (warp, piece) = (thread::thread_idx_x() / 32, thread::thread_idx_x() % 32 / 8);
    let (warp_y, warp_x) = (warp / 2 * 64, warp % 2 * 64);
    // Each order of the four pieces is the one in which `mma` wants its registers.
    let a_reader = Reader::new(p.a, warp_y + piece % 2 * 8, piece / 2 * 8);
    let b_reader = Reader::new(p.b, warp_x + piece / 2 * 8, piece % 2 * 8);
    // SAFETY: the stage is complete: its copies were waited for, and a barrier has passed.
    let read = |stage: u32, slice: u32| unsafe {
        (
            a_reader.read(base + stage, slice),
            b_reader.read(base + stage + TILE_BYTES, slice),
        )
    };

    // Loads run ahead of the sums, and past the end of k they fill stages with zeros.
    for stage in 0..STAGES - 1 {
        load(stage * STAGE_BYTES);
    }
    copy_async::wait::<{ STAGES - 2 }>();
    thread::sync_threads();
    let (mut reading, mut writing) = (0, (STAGES - 1) * STAGE_BYTES);
    let mut sums = [[[0.0; 4]; 8]; 4];
    let mut factors = read(reading, 0);
    for _ in 0..tile.k_length.div_ceil(DEPTH) {
        load(writing);
        unroll!(for slice in 0..2 {
            if slice == 1 {
                copy_async::wait::<{ STAGES - 2 }>();
                thread::sync_threads();
                writing = reading;
                reading = if reading == (STAGES - 1) * STAGE_BYTES {
                    0
                } else {
                    reading + STAGE_BYTES
                };
            }
            let next = read(reading, 1 - slice);
            for (a, sums) in factors.0.iter().zip(&mut sums) {
                for (j, sum) in sums.iter_mut().enumerate() {
                    let b = factors.1[j / 2];
                    // SAFETY: the whole block is here.
                    unsafe { mma::multiply_add::<T>(sum, *a, [b[j % 2 * 2], b[j % 2 * 2 + 1]]) };
                }
            }
            factors = next;
        });
    }
    copy_async::wait::<0>();
    thread::sync_threads();

    // Each round stores the first 16 rows and moves the rest up, so the loop need not be unrolled.
    let strip = Strip(memory).nth(warp);
    let mut row = tile.row + warp_y;
    while row < p.m.min(tile.row + warp_y + 64) {
        // SAFETY: warps' tiles and strips are disjoint, and the stages are no longer in use.
        unsafe {
            strip.write_fragments(&sums[0]);
            output.store_strips(strip, 1, row, tile.column + warp_x, tile.split);
        }
        sums = [sums[1], sums[2], sums[3], sums[3]];
        row += STRIP_ROWS;
    }
}
