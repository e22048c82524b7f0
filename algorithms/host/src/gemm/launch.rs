//! The launches of one GEMM: packing operands, multiplying, and adding up partial sums.

use std::any::TypeId;

use olivine::{
    Buffer, Function, LaunchConfig, Result, Slice, Stream, Swizzle, TensorLayout, TensorMap,
};
use olivine_algorithms_kernels::gemm::{
    self as kernels, OUTPUT_TILE, Problem, SQUARE, Strides, THREADS,
};

use super::matrix::Layout;
use super::plan::{Kernel, Plan};
use super::{GemmOptions, MatrixMut, MatrixRef};
use crate::modules::Family;
use crate::{Algorithms, Element, Epilogue};

/// A GEMM whose shapes have been checked, and whose C is not empty.
pub(super) struct Product<'a, C: Element, E> {
    algorithms: &'a Algorithms,
    stream: &'a Stream,
    problem: Problem,
    c: MatrixMut<'a, C>,
    bias: Option<&'a Slice<C>>,
    epilogue: E,
}

impl<'a, C: Element, E: Epilogue> Product<'a, C, E> {
    pub fn new(
        algorithms: &'a Algorithms,
        stream: &'a Stream,
        c: MatrixMut<'a, C>,
        options: GemmOptions<'a, C, E>,
        transposed: bool,
    ) -> Self {
        let GemmOptions {
            alpha,
            beta,
            bias,
            epilogue,
        } = options;
        let problem = Problem {
            c_row_stride: c.layout.row_stride,
            c_column_stride: c.layout.column_stride,
            m: c.layout.rows as u32,
            n: c.layout.columns as u32,
            alpha,
            beta,
            transposed,
            has_bias: bias.is_some(),
            plain: beta == 0.0 && bias.is_none() && epilogue.is_identity(),
            ..Problem::default()
        };
        Self {
            algorithms,
            stream,
            problem,
            c,
            bias,
            epilogue,
        }
    }

    /// Both operands have k columns: `b` is the transpose of B.
    pub fn compute<T: Element>(mut self, a: MatrixRef<'_, T>, b: MatrixRef<'_, T>) -> Result<()> {
        let (Problem { m, n, alpha, .. }, k) = (self.problem, a.layout.columns as u32);
        if k == 0 || alpha == 0.0 {
            return self.finish::<T>(&self.stream.alloc(0)?);
        }
        let module = self.algorithms.module(Family::Gemm)?;
        let kernels = Kernel::available(module.target().unwrap_or_default(), T::TENSOR_CORES_FROM);
        let plan = Plan::choose(kernels, [m, n, k], self.stream.sm_count());

        let needs_vectors = plan.kernel.uses_tensor_cores();
        let pack = |operand| {
            (needs_vectors && !is_in_vectors(operand))
                .then(|| self.pack(operand))
                .transpose()
        };
        let (packed_a, packed_b) = (pack(a)?, pack(b)?);
        let a = packed_a.as_ref().map_or(a, |(elements, layout)| MatrixRef {
            elements,
            layout: *layout,
        });
        let b = packed_b.as_ref().map_or(b, |(elements, layout)| MatrixRef {
            elements,
            layout: *layout,
        });

        let function = match plan.kernel {
            Kernel::Fma => self
                .algorithms
                .function(Family::Gemm, kernels::with_fma::<T, C, E>),
            Kernel::FmaSkinny => self
                .algorithms
                .function(Family::Gemm, kernels::with_fma_skinny::<T, C, E>),
            Kernel::Mma => self
                .algorithms
                .function(Family::Gemm, kernels::with_mma::<T, C, E>),
            Kernel::MmaSkinny | Kernel::MmaSkinnyOnHopper => self
                .algorithms
                .function(Family::Gemm, kernels::with_mma_skinny::<T, C, E>),
            Kernel::Wgmma => self
                .algorithms
                .function(Family::Gemm, kernels::with_wgmma::<T, C, E>),
        }?;
        let Plan {
            splits,
            split_length,
            ..
        } = plan;
        // A thread that panics would leave its warpgroup short, with copies still under way.
        let deferred = splits > 1 || (plan.kernel == Kernel::Wgmma && function.can_panic());
        self.problem = Problem {
            a: strides(a.layout),
            b: strides(b.layout),
            k,
            splits,
            split_length,
            deferred,
            ..self.problem
        };
        let len = splits as usize * m as usize * n as usize;
        let mut partial_sums = self.stream.alloc(if deferred { len } else { 0 })?;
        self.multiply(&function, plan, a, b, &mut partial_sums)?;
        if deferred {
            self.finish::<T>(&partial_sums)
        } else {
            Ok(())
        }
    }

    fn multiply<T: Element>(
        &mut self,
        function: &Function,
        plan: Plan,
        a: MatrixRef<'_, T>,
        b: MatrixRef<'_, T>,
        partial_sums: &mut Slice<f32>,
    ) -> Result<()> {
        let Self {
            stream,
            problem,
            epilogue,
            ..
        } = *self;
        let geometry = plan.kernel.geometry();
        let blocks =
            u32::try_from(plan.blocks(problem.m, problem.n, stream.sm_count())).unwrap_or(u32::MAX);
        let config = LaunchConfig::new(blocks, geometry.threads).shared(geometry.shared_bytes);
        let config = if plan.cluster > 1 {
            config.cluster(plan.cluster)
        } else {
            config
        };
        let no_bias = stream.alloc(0)?;
        let (bias, partial_sums) = (
            self.bias.unwrap_or(&no_bias).as_const_kernel_ptr(),
            partial_sums.as_kernel_ptr(),
        );

        if plan.kernel != Kernel::Wgmma {
            let (a, b) = (
                a.elements.as_const_kernel_ptr(),
                b.elements.as_const_kernel_ptr(),
            );
            let arguments = (
                problem,
                epilogue,
                a,
                b,
                self.c.elements.as_kernel_ptr(),
                bias,
                partial_sums,
            );
            // SAFETY: the matrices were checked against their buffers and each other, and packed if
            // the kernel needs it. The launch has the kernel's geometry.
            return unsafe { stream.launch(function, config, arguments) };
        }
        let a = TensorMap::new(a.elements, tensor(a.layout, kernels::a_tile(&problem)))?;
        let b = TensorMap::new(b.elements, tensor(b.layout, [SQUARE; 2]))?;
        // The copy engine stores whole vectors of unchanged sums, in the type of the operands.
        let c = MatrixRef {
            elements: self.c.elements,
            layout: self.c.layout,
        };
        let c_is_mapped = problem.plain
            && !problem.deferred
            && TypeId::of::<C>() == TypeId::of::<T>()
            && c.layout.column_stride == 1
            && problem.n.is_multiple_of(8)
            && is_in_vectors(c);
        let problem = Problem {
            c_is_mapped,
            ..problem
        };
        // SAFETY: as above, and the maps have the tiles that the kernel expects. It uses either the
        // map of C or its address, and the other argument only fills a place.
        unsafe {
            if c_is_mapped {
                let c = TensorMap::new_mut(self.c.elements, tensor(self.c.layout, OUTPUT_TILE))?;
                stream.launch(
                    function,
                    config,
                    (&a, &b, &c, problem, epilogue, 0u64, bias, partial_sums),
                )
            } else {
                let c = self.c.elements.as_kernel_ptr();
                stream.launch(
                    function,
                    config,
                    (&a, &b, &a, problem, epilogue, c, bias, partial_sums),
                )
            }
        }
    }

    fn finish<T: Element>(&mut self, partial_sums: &Slice<f32>) -> Result<()> {
        let function = self
            .algorithms
            .function(Family::Gemm, kernels::finish::<T, C, E>)?;
        let config = self.grid_for(self.problem.m as usize * self.problem.n as usize);
        let no_bias = self.stream.alloc(0)?;
        let bias = self.bias.unwrap_or(&no_bias).as_const_kernel_ptr();
        let arguments = (
            self.problem,
            self.epilogue,
            self.c.elements.as_kernel_ptr(),
            bias,
            partial_sums.as_const_kernel_ptr(),
        );
        // SAFETY: C and the bias were checked, and there is a matrix of sums for each split.
        unsafe { self.stream.launch(&function, config, arguments) }
    }

    /// Copies an operand into aligned lines, which run the way that is quicker to read.
    fn pack<T: Element>(&self, operand: MatrixRef<'_, T>) -> Result<(Buffer<T>, Layout)> {
        let by_rows = operand.layout.column_stride <= operand.layout.row_stride;
        let from = if by_rows {
            operand.layout
        } else {
            operand.layout.transposed()
        };
        // Long lines start on cache lines.
        let pitch = from
            .columns
            .next_multiple_of(if from.columns > 256 { 64 } else { 8 });
        let mut packed = self.stream.alloc::<T>(from.rows * pitch)?;
        let function = self
            .algorithms
            .function(Family::Gemm, kernels::pack::<T, C, E>)?;
        let vectors = pitch * size_of::<T>() / 16;
        let arguments = (
            operand.elements.as_const_kernel_ptr(),
            [from.row_stride, from.column_stride],
            from.rows as u32,
            from.columns as u32,
            packed.as_kernel_ptr(),
            vectors as u32,
        );
        // SAFETY: the operand was checked against its buffer, and a new buffer is aligned.
        unsafe {
            self.stream
                .launch(&function, self.grid_for(from.rows * vectors), arguments)?
        };
        let to = Layout {
            row_stride: pitch,
            column_stride: 1,
            ..from
        };
        Ok((packed, if by_rows { to } else { to.transposed() }))
    }

    fn grid_for(&self, len: usize) -> LaunchConfig {
        let blocks = len
            .div_ceil(THREADS as usize)
            .min(self.stream.sm_count() as usize * 16);
        LaunchConfig::new(blocks as u32, THREADS)
    }
}

fn strides(operand: Layout) -> Strides {
    Strides {
        outer: operand.row_stride,
        k: operand.column_stride,
    }
}

/// The layout with the rows that the kernels take for lines.
fn in_lines(layout: Layout) -> Layout {
    if strides(layout).along_k() {
        layout
    } else {
        layout.transposed()
    }
}

/// Whether tensor cores can be fed from a matrix as it lies. Tensor maps forbid lines that overlap.
fn is_in_vectors<T: Element>(matrix: MatrixRef<'_, T>) -> bool {
    let lines = in_lines(matrix.layout);
    strides(matrix.layout).in_vectors::<T>(matrix.elements.device_ptr() as usize)
        && lines.row_stride >= lines.columns
}

fn tensor(layout: Layout, tile: [u32; 2]) -> TensorLayout<2> {
    let lines = in_lines(layout);
    TensorLayout::new([lines.columns, lines.rows], tile)
        .strides([1, lines.row_stride])
        .swizzle(Swizzle::Bytes128)
}
