//! cuBLAS, through cudarc, multiplies our buffers on one of our partitions, between two Rust
//! kernels. It needs a GPU, and cuBLAS on the library path.

use std::error::Error;
use std::time::Duration;

use cudarc::cublas::result::{self as cublas, CublasError};
use cudarc::cublas::sys::{self, cublasHandle_t, cublasOperation_t::CUBLAS_OP_N};
use olivine::{Device, Slice, Stream};

const PTX: &str = include_str!(concat!(env!("OUT_DIR"), "/interop_kernels.ptx"));
const SIDE: usize = 2048;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// cuBLAS on one of our streams. cudarc's own `CudaBlas` takes only streams that cudarc made.
struct Blas {
    handle: cublasHandle_t,
    stream: Stream,
}

impl Blas {
    fn new(stream: Stream) -> Result<Self> {
        // SAFETY: loading NVIDIA's library is sound.
        if !unsafe { sys::is_culib_present() } {
            return Err("cannot open cuBLAS: put its folder on LD_LIBRARY_PATH".into());
        }
        let handle = stream.device().with_current(cublas::create_handle)??;
        let blas = Self { handle, stream };
        // Otherwise it chooses kernels that suit the whole GPU.
        let sms = blas.stream.sm_count().try_into()?;
        // SAFETY: the handle is live.
        unsafe { sys::cublasSetSmCountTarget(handle, sms) }.result()?;
        Ok(blas)
    }

    /// Queues `c = a * b`, for row-major squares.
    fn multiply(&self, a: &Slice<f32>, b: &Slice<f32>, c: &mut Slice<f32>) -> Result<()> {
        assert_eq!([a.len(), b.len(), c.len()], [SIDE * SIDE; 3]);
        let (handle, op, n) = (self.handle, CUBLAS_OP_N, SIDE as i32);
        let gemm =
            |stream: *mut std::ffi::c_void, (a, b, c)| -> std::result::Result<_, CublasError> {
                // SAFETY: the handle is live, and the matrices have these sizes.
                unsafe {
                    cublas::set_stream(handle, stream.cast())?;
                    // It is column-major, so it sees the transposes, and takes them in the other order.
                    cublas::sgemm(handle, op, op, n, n, n, &1.0, b, n, a, n, &0.0, c, n)
                }
            };
        Ok(self.stream.lend((a, b, c), gemm)??)
    }

    fn time(&self, a: &Slice<f32>, b: &Slice<f32>, c: &mut Slice<f32>) -> Result<Duration> {
        const RUNS: u32 = 10;
        self.multiply(a, b, c)?;
        let start = self.stream.record()?;
        (0..RUNS).try_for_each(|_| self.multiply(a, b, c))?;
        Ok(self.stream.record()?.elapsed_since(&start)? / RUNS)
    }
}

impl Drop for Blas {
    fn drop(&mut self) {
        // SAFETY: this value owns the handle, and ends here.
        let destroy = || unsafe { cublas::destroy_handle(self.handle) };
        let _ = self.stream.device().with_current(destroy);
    }
}

fn main() -> Result<()> {
    let device = Device::try_default()?;
    let module = device.load_ptx_text(PTX)?;
    let saxpy = module.kernel(interop_kernels::saxpy())?;
    let relu = module.kernel(interop_kernels::relu())?;
    let stream = device.partition(&[16])?[0].stream()?;
    let blas = Blas::new(stream.clone())?;

    // Small integers, so that the sums are exact in any order.
    let matrix = |period: usize| -> Vec<f32> {
        let cell = |i: usize| (i % period) as f32 - (period / 2) as f32;
        (0..SIDE * SIDE).map(cell).collect()
    };
    let (left, right) = (matrix(7), matrix(11));
    let (x, b) = (stream.htod_copy(&left)?, stream.htod_copy(&right)?);
    let (mut a, mut c) = (stream.alloc_zeros(x.len())?, stream.alloc(x.len())?);

    saxpy.launch(&stream, saxpy.for_len(x.len()), (2.0, &x, &mut a))?;
    blas.multiply(&a, &b, &mut c)?;
    relu.launch(&stream, relu.for_len(x.len()), (&mut c,))?;

    // The borrows order this copy, on another stream, after all three.
    let result = device.dtoh_copy(&c)?;
    for cell in (0..SIDE * SIDE).step_by(1021) {
        let (row, column) = (cell / SIDE, cell % SIDE);
        let terms = (0..SIDE).map(|k| 2.0 * left[row * SIDE + k] * right[k * SIDE + column]);
        assert_eq!(result[cell], terms.sum::<f32>().max(0.0), "cell {cell}");
    }
    println!("relu(2x * b) is right");

    for blas in [blas, Blas::new(device.stream()?)?] {
        let (sms, time) = (blas.stream.sm_count(), blas.time(&a, &b, &mut c)?);
        println!("on {sms} SMs, a product of side {SIDE} takes {time:.2?}");
    }
    Ok(())
}
