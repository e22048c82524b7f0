//! What the host tells a GEMM kernel, and how the work is cut into tiles.

use olivine_device::DeviceCopy;

/// How an operand lies in memory, in elements. `outer` is m for A, and n for B.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, DeviceCopy)]
#[repr(C)]
pub struct Strides {
    pub outer: usize,
    pub k: usize,
}

impl Strides {
    /// Whether neighbours in memory are neighbours along k.
    #[inline(always)]
    pub fn along_k(self) -> bool {
        self.k == 1
    }

    /// Whether the operand at `address` can be read in aligned pieces of 16 bytes.
    #[inline(always)]
    pub fn in_vectors<T>(self, address: usize) -> bool {
        let (near, far) = if self.along_k() {
            (self.k, self.outer)
        } else {
            (self.outer, self.k)
        };
        near == 1 && (address | (far * size_of::<T>())).is_multiple_of(16)
    }
}

/// `C = epilogue(alpha × A × B + beta × C + bias)`. Each of m, n and k is below 2³¹.
#[derive(Clone, Copy, Debug, Default, DeviceCopy)]
#[repr(C)]
pub struct Problem {
    pub a: Strides,
    pub b: Strides,
    pub c_row_stride: usize,
    pub c_column_stride: usize,
    pub m: u32,
    pub n: u32,
    pub k: u32,
    /// Into how many parts k is cut. With more than one, C is [deferred](Self::deferred).
    pub splits: u32,
    /// The length of each part but the last: a multiple of [`K_GRAIN`].
    pub split_length: u32,
    pub alpha: f32,
    pub beta: f32,
    /// Whether the host has turned the caller's product into its transpose.
    pub transposed: bool,
    /// Whether kernels write `splits` dense m × n matrices of partial sums, and leave C to `finish`.
    pub deferred: bool,
    pub has_bias: bool,
    /// Whether the result is `alpha × A × B` and no more.
    pub plain: bool,
    /// Whether the kernel has a tensor map of C.
    pub c_is_mapped: bool,
}

/// Parts of k start at multiples of this. TMA could not stop within one.
pub const K_GRAIN: u32 = 64;

/// Rows of tiles that are walked together, so that blocks which run at once share operands in L2.
const BAND: u32 = 8;

/// One block's share of the work.
#[derive(Clone, Copy)]
pub(super) struct Tile {
    pub row: u32,
    pub column: u32,
    pub split: u32,
    pub k_start: u32,
    pub k_length: u32,
}

impl Problem {
    /// How many tiles of `rows` × `columns` there are, over all splits.
    #[inline(always)]
    pub fn tile_count(&self, rows: u32, columns: u32) -> u32 {
        self.m.div_ceil(rows) * self.n.div_ceil(columns) * self.splits
    }

    /// Tile number `index`, which is less than [`tile_count`](Self::tile_count).
    #[inline(always)]
    pub(super) fn tile(&self, index: u32, rows: u32, columns: u32) -> Tile {
        // `max` shows the optimiser that no division can panic.
        let divide = |a: u32, b: u32| (a / b.max(1), a % b.max(1));
        let (down, across) = (self.m.div_ceil(rows), self.n.div_ceil(columns));
        let (split, index) = divide(index, down * across);
        let (band, index) = divide(index, BAND * across);
        let (column, row) = divide(index, BAND.min(down - band * BAND));
        let k_start = split * self.split_length;
        Tile {
            row: (band * BAND + row) * rows,
            column: column * columns,
            split,
            k_start,
            k_length: self.split_length.min(self.k - k_start),
        }
    }
}
