//! Buffers seen as matrices.

use olivine::{Result, Slice};

use crate::{Element, invalid_input};

/// Tiles are addressed with `i32`, and may reach a little past an edge.
const LONGEST_SIDE: usize = (1 << 31) - 1024;

#[derive(Clone, Copy, Debug)]
pub(super) struct Layout {
    pub rows: usize,
    pub columns: usize,
    pub row_stride: usize,
    pub column_stride: usize,
}

impl Layout {
    fn checked(
        [rows, columns]: [usize; 2],
        [row_stride, column_stride]: [usize; 2],
        len: usize,
    ) -> Result<Self> {
        if rows.max(columns) > LONGEST_SIDE {
            return Err(invalid_input(format!(
                "a {rows} × {columns} matrix is too large: a side can be {LONGEST_SIDE} at most"
            )));
        }
        if rows > 0 && columns > 0 {
            let last = (rows - 1) as u128 * row_stride as u128
                + (columns - 1) as u128 * column_stride as u128;
            if last >= len as u128 {
                return Err(invalid_input(format!(
                    "a {rows} × {columns} matrix with strides {row_stride} and {column_stride} needs {} elements, \
                     but its buffer has {len}",
                    last + 1
                )));
            }
        }
        // A side of 1 has no stride to speak of. It gets one that every kernel takes as it is.
        let tidy = |side: usize, stride: usize, other_side: usize, other_stride: usize| match side {
            0 | 1 if other_stride == 1 && other_side > 1 => other_side.next_multiple_of(8),
            0 | 1 => 1,
            _ => stride,
        };
        Ok(Self {
            rows,
            columns,
            row_stride: tidy(rows, row_stride, columns, column_stride),
            column_stride: tidy(columns, column_stride, rows, row_stride),
        })
    }

    /// Whether the rows, or else the columns, each end before the next begins.
    fn is_disjoint(&self) -> bool {
        let nested = |side: usize, stride: usize, outer_side: usize, outer_stride: usize| {
            (side == 1 || stride > 0) && (outer_side == 1 || (side - 1) * stride < outer_stride)
        };
        self.rows == 0
            || self.columns == 0
            || nested(self.columns, self.column_stride, self.rows, self.row_stride)
            || nested(self.rows, self.row_stride, self.columns, self.column_stride)
    }

    pub fn transposed(self) -> Self {
        Self {
            rows: self.columns,
            columns: self.rows,
            row_stride: self.column_stride,
            column_stride: self.row_stride,
        }
    }
}

/// A buffer that a GEMM reads as a matrix.
#[derive(Clone, Copy, Debug)]
pub struct MatrixRef<'a, T: Element> {
    pub(super) elements: &'a Slice<T>,
    pub(super) layout: Layout,
}

/// A buffer that a GEMM writes as a matrix. What lies between its rows or columns is left alone.
#[derive(Debug)]
pub struct MatrixMut<'a, T: Element> {
    pub(super) elements: &'a mut Slice<T>,
    pub(super) layout: Layout,
}

impl<'a, T: Element> MatrixRef<'a, T> {
    /// Element (`i`, `j`) is at `i * strides[0] + j * strides[1]`. A stride of 0 repeats a row or column.
    ///
    /// # Errors
    /// If the buffer is too short, or a side is longer than 2³¹ − 1024.
    pub fn strided(
        elements: &'a Slice<T>,
        [rows, columns]: [usize; 2],
        strides: [usize; 2],
    ) -> Result<Self> {
        Ok(Self {
            layout: Layout::checked([rows, columns], strides, elements.len())?,
            elements,
        })
    }
}

impl<'a, T: Element> MatrixMut<'a, T> {
    /// Element (`i`, `j`) is at `i * strides[0] + j * strides[1]`.
    ///
    /// # Errors
    /// As for [`MatrixRef::strided`], and if its rows overlap and so do its columns.
    pub fn strided(
        elements: &'a mut Slice<T>,
        [rows, columns]: [usize; 2],
        strides: [usize; 2],
    ) -> Result<Self> {
        let layout = Layout::checked([rows, columns], strides, elements.len())?;
        if !layout.is_disjoint() {
            return Err(invalid_input(format!(
                "a {rows} × {columns} matrix with strides {} and {} cannot be written: \
                 each row must end before the next begins, or else each column",
                strides[0], strides[1]
            )));
        }
        Ok(Self { elements, layout })
    }
}

macro_rules! dense_forms {
    ($($name:ident: $borrow:ty),*) => {$(
        impl<'a, T: Element> $name<'a, T> {
            /// One row after the other, with no gaps. Fails as [`strided`](Self::strided) does.
            pub fn row_major(elements: $borrow, [rows, columns]: [usize; 2]) -> Result<Self> {
                Self::strided(elements, [rows, columns], [columns, 1])
            }

            /// One column after the other, with no gaps. Fails as [`strided`](Self::strided) does.
            pub fn column_major(elements: $borrow, [rows, columns]: [usize; 2]) -> Result<Self> {
                Self::strided(elements, [rows, columns], [1, rows])
            }

            /// The same elements, with rows for columns. Nothing is moved.
            #[must_use]
            pub fn transposed(self) -> Self {
                Self { layout: self.layout.transposed(), ..self }
            }

            /// How many rows and columns it has.
            pub fn shape(&self) -> [usize; 2] {
                [self.layout.rows, self.layout.columns]
            }
        }
    )*};
}

dense_forms!(MatrixRef: &'a Slice<T>, MatrixMut: &'a mut Slice<T>);

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn small_layouts_keep_their_places_and_disjoint_ones_never_share_one() {
        for code in 0..4 * 4 * 9 * 9 {
            let (rows, columns, strides) =
                (code % 4 + 1, code / 4 % 4 + 1, [code / 16 % 9, code / 144]);
            let places = |[down, across]: [usize; 2]| {
                Vec::from_iter(
                    (0..rows * columns).map(|i| i / columns * down + i % columns * across),
                )
            };
            let len = places(strides).into_iter().max().unwrap() + 1;
            assert!(Layout::checked([rows, columns], strides, len - 1).is_err());
            let layout = Layout::checked([rows, columns], strides, len).unwrap();
            assert_eq!(
                places([layout.row_stride, layout.column_stride]),
                places(strides)
            );
            if layout.is_disjoint() {
                assert_eq!(
                    HashSet::<usize>::from_iter(places(strides)).len(),
                    rows * columns,
                    "{layout:?}"
                );
            }
        }
    }
}
