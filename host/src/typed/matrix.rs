//! Buffers with a shape, for the kernel's matrix parameters.

use std::marker::PhantomData;

use olivine_device::output::Owner;
use olivine_device::{Matrix, OutputRows, OutputTiles};

use super::Argument;
use super::arguments::Packed;
use super::arguments::sealed::Launch;
use crate::launch::Pack;
use crate::memory::Slice;
use crate::ordering::Mode;
use crate::{DeviceCopy, LaunchConfig};

/// A borrowed buffer as a row-major matrix, from [`Slice::as_matrix`].
#[derive(Debug)]
pub struct MatrixRef<'a, T: DeviceCopy> {
    elements: &'a Slice<T>,
    rows: usize,
    columns: usize,
}

/// A mutably borrowed buffer as a row-major matrix, from [`Slice::as_matrix_mut`].
#[derive(Debug)]
pub struct MatrixMut<'a, T: DeviceCopy>(MatrixRef<'a, T>, PhantomData<&'a mut T>);

impl<T: DeviceCopy> Slice<T> {
    /// The argument for a kernel's `Matrix`. The launch checks that the shape fits the length.
    pub fn as_matrix(&self, rows: usize, columns: usize) -> MatrixRef<'_, T> {
        MatrixRef {
            elements: self,
            rows,
            columns,
        }
    }

    /// The argument for a kernel's `OutputRows` or `OutputTiles`. The launch checks that the shape
    /// fits the length, and that the grid has a thread for every tile.
    pub fn as_matrix_mut(&mut self, rows: usize, columns: usize) -> MatrixMut<'_, T> {
        MatrixMut(self.as_matrix(rows, columns), PhantomData)
    }
}

impl<T: DeviceCopy> Clone for MatrixRef<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: DeviceCopy> Copy for MatrixRef<'_, T> {}

impl<'a, T: DeviceCopy> MatrixRef<'a, T> {
    #[inline]
    fn pack_as(self, pack: &mut Pack<'a>, mode: Mode) -> Packed {
        let Self {
            elements,
            rows,
            columns,
        } = self;
        let len = elements.len();
        if rows.checked_mul(columns) != Some(len) {
            return Err(format!(
                "has {len} elements, which is not {rows} x {columns}"
            ));
        }
        pack.slice(elements.span(), rows, mode);
        pack.word(columns as u64);
        Ok(())
    }
}

#[diagnostic::do_not_recommend]
impl<T: DeviceCopy> Argument<Matrix<'static, T>> for MatrixRef<'_, T> {
    #[inline]
    fn pack<'a>(&'a self, launch: Launch<'_, 'a>) -> Packed {
        self.pack_as(launch.pack, Slice::<T>::SHARED)
    }
}

#[diagnostic::do_not_recommend]
impl<T: DeviceCopy, O: Owner> Argument<OutputRows<'static, T, O>> for MatrixMut<'_, T> {
    #[inline]
    fn pack<'a>(&'a self, launch: Launch<'_, 'a>) -> Packed {
        self.0.pack_as(launch.pack, Mode::Update)
    }
}

#[diagnostic::do_not_recommend]
impl<T: DeviceCopy, const R: usize, const C: usize> Argument<OutputTiles<'static, T, R, C>>
    for MatrixMut<'_, T>
{
    #[inline]
    fn pack<'a>(&'a self, launch: Launch<'_, 'a>) -> Packed {
        self.0.pack_as(launch.pack, Mode::Update)?;
        let MatrixRef { rows, columns, .. } = self.0;
        let LaunchConfig { grid, block, .. } = launch.config;
        let threads = |blocks: u32, threads: u32| blocks as usize * threads as usize;
        let across = threads(grid.x, block.x).saturating_mul(C);
        let layers = threads(grid.z, block.z).saturating_mul(R);
        let down = threads(grid.y, block.y).saturating_mul(layers);
        if !self.0.elements.is_empty() && (down < rows || across < columns) {
            return Err(format!(
                "is {rows} x {columns}, but the grid's tiles cover only {down} x {across}: \
                 x runs along a row, and `for_matrix` gives a grid that fits"
            ));
        }
        Ok(())
    }
}
