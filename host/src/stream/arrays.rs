//! Copies between buffers and `ndarray`'s arrays.
//!
//! A buffer holds an array's elements in row-major order, whatever their order on the host.

use ndarray::{Array, ArrayRef, Dimension, IntoDimension};

use crate::memory::{Buffer, Destination, Source, TOKEN};
use crate::{Device, DeviceCopy, Error, Result, Stream};

impl Stream {
    /// Like [`Stream::htod_copy`], from an array or a view. The buffer is in row-major order.
    pub fn htod_array<T: DeviceCopy + Clone, D: Dimension>(
        &self,
        host: &ArrayRef<T, D>,
    ) -> Result<Buffer<T>> {
        with_rows(host, |elements| self.htod_copy(elements))
    }

    /// Like [`Stream::htod_array`], over a buffer with as many elements.
    pub fn htod_array_into<T: DeviceCopy + Clone, D: Dimension>(
        &self,
        host: &ArrayRef<T, D>,
        buffer: &mut (impl Destination<T> + ?Sized),
    ) -> Result<()> {
        with_rows(host, |elements| self.htod_copy_into(elements, buffer))
    }

    /// Like [`Stream::dtoh_copy`], giving an array of this shape, which must fit the buffer.
    pub fn dtoh_array<T: DeviceCopy, S: IntoDimension>(
        &self,
        buffer: &(impl Source<T> + ?Sized),
        shape: S,
    ) -> Result<Array<T, S::Dim>> {
        let (shape, (_, len)) = (shape.into_dimension(), buffer.elements(TOKEN)?);
        let unfit = || {
            let shape = shape.slice();
            Error::invalid_input(format!(
                "a buffer of {len} elements is not an array of shape {shape:?}"
            ))
        };
        if shape.size_checked() != Some(len) {
            return Err(unfit());
        }
        Array::from_shape_vec(shape.clone(), self.dtoh_copy(buffer)?).map_err(|_| unfit())
    }

    /// Like [`Stream::dtoh_copy_into`], over an array or a view with as many elements.
    pub fn dtoh_array_into<T: DeviceCopy, D: Dimension>(
        &self,
        buffer: &(impl Source<T> + ?Sized),
        host: &mut ArrayRef<T, D>,
    ) -> Result<()> {
        match host.as_slice_mut() {
            Some(elements) => self.dtoh_copy_into(buffer, elements),
            None => {
                let rows = self.dtoh_array(buffer, host.raw_dim())?;
                host.iter_mut().zip(rows).for_each(|(to, from)| *to = from);
                Ok(())
            }
        }
    }
}

impl Device {
    /// [`Stream::htod_array`], on the default stream.
    pub fn htod_array<T: DeviceCopy + Clone, D: Dimension>(
        &self,
        host: &ArrayRef<T, D>,
    ) -> Result<Buffer<T>> {
        self.default_stream().htod_array(host)
    }

    /// [`Stream::htod_array_into`], on the default stream.
    pub fn htod_array_into<T: DeviceCopy + Clone, D: Dimension>(
        &self,
        host: &ArrayRef<T, D>,
        buffer: &mut (impl Destination<T> + ?Sized),
    ) -> Result<()> {
        self.default_stream().htod_array_into(host, buffer)
    }

    /// [`Stream::dtoh_array`], on the default stream.
    pub fn dtoh_array<T: DeviceCopy, S: IntoDimension>(
        &self,
        buffer: &(impl Source<T> + ?Sized),
        shape: S,
    ) -> Result<Array<T, S::Dim>> {
        self.default_stream().dtoh_array(buffer, shape)
    }

    /// [`Stream::dtoh_array_into`], on the default stream.
    pub fn dtoh_array_into<T: DeviceCopy, D: Dimension>(
        &self,
        buffer: &(impl Source<T> + ?Sized),
        host: &mut ArrayRef<T, D>,
    ) -> Result<()> {
        self.default_stream().dtoh_array_into(buffer, host)
    }
}

/// Gives `work` the elements in row-major order, gathering them only if they are not so already.
fn with_rows<T: Clone, D: Dimension, R>(array: &ArrayRef<T, D>, work: impl FnOnce(&[T]) -> R) -> R {
    let rows = array.as_standard_layout();
    work(rows.as_slice().expect("a standard layout is one slice"))
}
