//! GEMM on the ordinary cores: `f32` everywhere, and `bf16` where tensor cores lack it.
//!
//! A warp is 4 × 8 lanes, and each lane sums `DOWN` × `ACROSS` squares of 4 × 4. Tiles lie in shared
//! memory with k outermost, so a lane reads four elements of either operand with one load.

use olivine_device::hardware::{SharedAddress, copy_async};
use olivine_device::{shared, thread};

use super::output::{STRIP_ROWS, Strip};
use super::{Element, Epilogue, Geometry, Output, Strides};
use crate::unroll::unroll;

const DEPTH: u32 = 16;

/// Summing a large tile takes longer than loading the next. A small one needs more loads in flight.
const fn stages(squares: u32) -> u32 {
    if squares > 2 { 2 } else { 3 }
}

/// Keeps the rows of a tile aligned, and puts eight consecutive k into different banks.
const PADDING: u32 = 4;

/// A block of `warps_down` × `warps_across` warps, whose lanes have `down` × `across` squares each.
pub const fn geometry(warps_down: u32, warps_across: u32, down: u32, across: u32) -> Geometry {
    let (rows, columns) = (warps_down * down * 16, warps_across * across * 32);
    Geometry {
        rows,
        columns,
        threads: warps_down * warps_across * 32,
        shared_bytes: stages(down * across) * DEPTH * (rows + columns + 2 * PADDING) * 4,
    }
}

#[derive(Clone, Copy)]
#[repr(C, align(16))]
struct Quad([f32; 4]);

/// Which elements of a tile a thread copies. In each, a warp reads memory in long runs.
#[derive(Clone, Copy, PartialEq)]
enum Walk {
    Vectors,
    AlongOuter,
    AlongK,
}

/// One thread's part in copying an operand's tiles, of `width` × [`DEPTH`], to shared memory.
struct Loader<T> {
    walk: Walk,
    source: *const T,
    strides: Strides,
    /// Where its first element goes in a stage, in `f32`s.
    offset: u32,
    /// What is left of the operand, counted from that element.
    outer_left: i32,
    k_left: i32,
    is_wide_enough: bool,
}

impl<T: Element> Loader<T> {
    #[inline(always)]
    fn new(
        operand: *const T,
        strides: Strides,
        outer: (u32, u32),
        k: (u32, u32),
        width: u32,
    ) -> Self {
        let t = thread::thread_idx_x();
        let (walk, x, y) = if strides.k < strides.outer || strides.along_k() {
            (Walk::AlongK, t / 8, t % 8)
        } else if size_of::<T>() == 4 && strides.in_vectors::<T>(operand.addr()) {
            (Walk::Vectors, t % (width / 4) * 4, t / (width / 4))
        } else {
            (Walk::AlongOuter, t % width, t / width)
        };
        let first = (outer.0 + x) as usize * strides.outer + (k.0 + y) as usize * strides.k;
        Self {
            walk,
            source: operand.wrapping_add(first),
            strides,
            offset: y * (width + PADDING) + x,
            outer_left: outer.1.wrapping_sub(outer.0 + x) as i32,
            is_wide_enough: outer.1 - outer.0 >= width,
            k_left: k.1 as i32 - y as i32,
        }
    }

    /// Starts to copy the next tile to `stage`, with zeros past the operand's edges.
    ///
    /// # Safety
    /// The operand is valid, and no thread is reading the stage.
    #[inline(always)]
    unsafe fn load(&mut self, stage: *mut f32, width: u32, threads: u32) {
        // Most tiles lie wholly within the operand, and are spared the checks.
        let is_inside = self.is_wide_enough && self.k_left >= DEPTH as i32;
        // SAFETY: each walk covers the tile once.
        unsafe {
            match (self.walk, is_inside) {
                (Walk::Vectors, true) => self.copy::<16, false>(stage, width, width / 4, threads),
                (Walk::Vectors, false) => self.copy::<16, true>(stage, width, width / 4, threads),
                (Walk::AlongK, true) => self.copy::<4, false>(stage, width, threads / 8, threads),
                (Walk::AlongK, false) => self.copy::<4, true>(stage, width, threads / 8, threads),
                (Walk::AlongOuter, _) => {
                    self.copy::<4, true>(stage, width, width.min(threads), threads)
                }
            }
        }
        self.source = self.source.wrapping_add(DEPTH as usize * self.strides.k);
        self.k_left -= DEPTH as i32;
    }

    /// Covers the tile with a patch of `threads` pieces of `BYTES`, `across` of them in a row.
    #[inline(always)]
    unsafe fn copy<const BYTES: u32, const CHECKED: bool>(
        &self,
        stage: *mut f32,
        width: u32,
        across: u32,
        threads: u32,
    ) {
        let (step_x, step_y) = (across * BYTES / 4, threads / across);
        if step_y > DEPTH && thread::thread_idx_x() >= across * DEPTH {
            return;
        }
        let address = SharedAddress::of(stage) + self.offset * 4;
        let mut line = self.source;
        for y in (0..DEPTH.div_ceil(step_y)).map(|i| i * step_y) {
            let left = if (y as i32) < self.k_left {
                self.outer_left
            } else {
                0
            };
            let mut source = line;
            for x in (0..width / step_x).map(|i| i * step_x) {
                let to = y * (width + PADDING) + x;
                let valid = match BYTES {
                    _ if !CHECKED => BYTES / 4,
                    4 => u32::from((x as i32) < left),
                    _ => (left - x as i32).clamp(0, 4) as u32,
                };
                // SAFETY: only `valid` elements, which are within the operand, are read.
                unsafe {
                    if size_of::<T>() == 4 && !CHECKED {
                        copy_async::copy::<BYTES>(address + to * 4, source.cast());
                    } else if size_of::<T>() == 4 {
                        copy_async::copy_padded::<BYTES>(
                            address + to * 4,
                            source.cast(),
                            valid * 4,
                        );
                    } else {
                        let value = if valid > 0 {
                            source.read().to_f32()
                        } else {
                            0.0
                        };
                        stage.add((self.offset + to) as usize).write(value);
                    }
                }
                source = source.wrapping_add(step_x as usize * self.strides.outer);
            }
            line = line.wrapping_add(step_y as usize * self.strides.k);
        }
    }
}

/// A lane's elements of both operands, for one k.
#[derive(Clone, Copy)]
struct Factors<const DOWN: usize, const ACROSS: usize> {
    a: [Quad; DOWN],
    b: [Quad; ACROSS],
}

impl<const DOWN: usize, const ACROSS: usize> Factors<DOWN, ACROSS> {
    #[inline(always)]
    fn add_to(&self, sums: &mut [[[[f32; 4]; ACROSS]; 4]; DOWN]) {
        for x in 0..ACROSS * 4 {
            for y in 0..DOWN * 4 {
                // Up and down, so that each product shares a factor with the one before it.
                let y = if x % 2 == 0 { y } else { DOWN * 4 - 1 - y };
                sums[y / 4][y % 4][x / 4][x % 4] += self.a[y / 4].0[y % 4] * self.b[x / 4].0[x % 4];
            }
        }
    }
}

/// Computes the tile that has this block's number.
///
/// # Safety
/// The launch has the [`geometry`] of these constants, and the operands are valid for all that the
/// problem describes.
#[inline(always)]
pub unsafe fn multiply<
    T: Element,
    C: Element,
    E: Epilogue,
    const WARPS_DOWN: u32,
    const WARPS_ACROSS: u32,
    const DOWN: usize,
    const ACROSS: usize,
>(
    a: *const T,
    b: *const T,
    output: Output<C, E>,
) {
    let Geometry {
        rows,
        columns,
        threads,
        ..
    } = const { geometry(WARPS_DOWN, WARPS_ACROSS, DOWN as u32, ACROSS as u32) };
    let (a_pitch, b_pitch) = (rows + PADDING, columns + PADDING);
    let (b_start, stage_size) = (DEPTH * a_pitch, DEPTH * (a_pitch + b_pitch));
    let memory = shared::dynamic::<f32>().cast::<f32>();
    let at = |offset: u32| memory.wrapping_add(offset as usize);

    let p = &output.problem;
    let tile = p.tile(thread::block_idx_x(), rows, columns);
    let k = (tile.k_start, tile.k_length);
    let mut a = Loader::new(a, p.a, (tile.row, p.m), k, rows);
    let mut b = Loader::new(b, p.b, (tile.column, p.n), k, columns);
    // A call would put both loaders on the stack. `identity` gives the attribute a place to stand.
    let mut load = core::convert::identity(
        #[inline(always)]
        |stage: u32| {
            // SAFETY: a barrier has passed since this stage was last read.
            unsafe {
                a.load(at(stage), rows, threads);
                b.load(at(stage + b_start), columns, threads);
            }
            copy_async::commit();
        },
    );

    // Neighbouring lanes share addresses in the pattern that shared memory serves fastest.
    let (warp, lane) = (thread::thread_idx_x() / 32, thread::thread_idx_x() % 32);
    let (lane_y, lane_x) = ((lane / 16 * 2 + lane % 2) * 4, lane / 2 % 8 * 4);
    let warp_y = warp / WARPS_ACROSS * DOWN as u32 * 16;
    let warp_x = warp % WARPS_ACROSS * ACROSS as u32 * 32;
    let read = |stage: u32, k: u32| {
        let a = at(stage + warp_y + lane_y)
            .wrapping_add((k * a_pitch) as usize)
            .cast::<Quad>();
        let b = at(stage + b_start + warp_x + lane_x)
            .wrapping_add((k * b_pitch) as usize)
            .cast::<Quad>();
        // SAFETY: the stage is complete: its copies were waited for, and a barrier has passed.
        unsafe {
            Factors::<DOWN, ACROSS> {
                a: core::array::from_fn(|i| a.add(i * 4).read()),
                b: core::array::from_fn(|i| b.add(i * 8).read()),
            }
        }
    };

    let stages = stages((DOWN * ACROSS) as u32);
    let complete_next_stage = || {
        if stages == 2 {
            copy_async::wait::<0>()
        } else {
            copy_async::wait::<1>()
        }
        thread::sync_threads();
    };

    // Loads run ahead of the sums, and past the end of k they fill stages with zeros.
    let (mut reading, mut writing) = (0, 0);
    while writing < (stages - 1) * stage_size {
        load(writing);
        writing += stage_size;
    }
    complete_next_stage();
    let mut sums = [[[[0.0; 4]; ACROSS]; 4]; DOWN];
    let mut factors = read(reading, 0);
    for _ in 0..tile.k_length.div_ceil(DEPTH) {
        load(writing);
        unroll!(for k in 0..DEPTH {
            if k == DEPTH - 1 {
                complete_next_stage();
                writing = reading;
                reading = if reading == (stages - 1) * stage_size {
                    0
                } else {
                    reading + stage_size
                };
            }
            let next = read(reading, (k + 1) % DEPTH);
            factors.add_to(&mut sums);
            factors = next;
        });
    }
    copy_async::wait::<0>();
    thread::sync_threads();

    // Each round stores the first 16 rows and moves the rest up, so the loop need not be unrolled.
    let count = ACROSS as u32 / 2;
    let strips = Strip(memory).nth(warp * count);
    let mut row = tile.row + warp_y;
    while row < p.m.min(tile.row + warp_y + DOWN as u32 * STRIP_ROWS) {
        for (y, sums) in (lane_y..).zip(&sums[0]) {
            for (j, quad) in (0..).zip(sums) {
                for (x, &sum) in quad.iter().enumerate() {
                    // Joined into vectors, these stores would tie each sum to a register in the same
                    // bank as its factor from B, which slows the main loop.
                    // SAFETY: each lane has its own squares, and the stages are no longer in use.
                    unsafe {
                        strips
                            .nth(j / 2)
                            .at(y, lane_x + j % 2 * 32)
                            .add(x)
                            .write_volatile(sum)
                    };
                }
            }
        }
        // SAFETY: warps' tiles and strips are disjoint.
        unsafe { output.store_strips(strips, count, row, tile.column + warp_x, tile.split) };
        sums = core::array::from_fn(|i| sums[(i + 1).min(DOWN - 1)]);
        row += STRIP_ROWS;
    }
}
