//! An NCCL all-reduce of our buffers between two Rust kernels, with one rank for each GPU of the
//! machine. It needs a GPU, and `libnccl.so` on the library path.
//!
//! Across machines the code is the same: send them the id, and number the ranks over all of them.

use std::error::Error;

use cudarc::nccl::result::{self as nccl, NcclError};
use cudarc::nccl::sys::{self, ncclComm_t, ncclDataType_t, ncclRedOp_t, ncclUniqueId};
use olivine::{Device, Slice, Stream};

const PTX: &str = include_str!(concat!(env!("OUT_DIR"), "/interop_kernels.ptx"));
const LEN: usize = 1 << 22;

type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

/// One rank's end of a group, on one of our streams.
struct Communicator {
    raw: ncclComm_t,
    stream: Stream,
}

impl Communicator {
    /// Waits until all the ranks have joined.
    fn join(stream: Stream, id: ncclUniqueId, rank: u32, ranks: u32) -> Result<Self> {
        let mut raw = std::ptr::null_mut();
        // SAFETY: the out pointer is valid. NCCL takes the GPU from the current context.
        let init = || unsafe { nccl::comm_init_rank(&mut raw, ranks as i32, id, rank as i32) };
        stream.device().with_current(init)?.map_err(describe)?;
        Ok(Self { raw, stream })
    }

    /// Queues the sum of every rank's `own` into `total`.
    fn sum(&self, own: &Slice<f32>, total: &mut Slice<f32>) -> Result<()> {
        let len = own.len();
        assert_eq!(total.len(), len);
        let (kind, sum) = (ncclDataType_t::ncclFloat32, ncclRedOp_t::ncclSum);
        // SAFETY: both buffers have `len` floats. The call is in no NCCL group, which would put
        // off queueing it until after the loan.
        let queued = self.stream.lend((own, total), |on, (own, total)| unsafe {
            nccl::all_reduce(
                own.cast(),
                total.cast(),
                len,
                kind,
                sum,
                self.raw,
                on.cast(),
            )
        })?;
        Ok(queued.map(drop).map_err(describe)?)
    }
}

impl Drop for Communicator {
    fn drop(&mut self) {
        // SAFETY: this value owns the handle, and ends here.
        let destroy = || unsafe { nccl::comm_destroy(self.raw) };
        let _ = self.stream.device().with_current(destroy);
    }
}

fn describe(NcclError(code): NcclError) -> String {
    format!("NCCL failed with {code:?}: NCCL_DEBUG=WARN makes it say why")
}

fn run_rank(id: ncclUniqueId, rank: u32, ranks: u32) -> Result<()> {
    let device = Device::new(rank)?;
    let module = device.load_ptx_text(PTX)?;
    let saxpy = module.kernel(interop_kernels::saxpy())?;
    let stream = device.stream()?;
    let group = Communicator::join(stream.clone(), id, rank, ranks)?;

    let input: Vec<_> = (0..LEN).map(|i| (i % 1000) as f32).collect();
    let x = stream.htod_copy(&input)?;
    let (mut own, mut total) = (stream.alloc_zeros(LEN)?, stream.alloc_zeros(LEN)?);
    let weight = (rank + 1) as f32;
    saxpy.launch(&stream, saxpy.for_len(LEN), (weight, &x, &mut own))?;
    group.sum(&own, &mut total)?;
    saxpy.launch(&stream, saxpy.for_len(LEN), (0.5, &x, &mut total))?;

    let weights = (ranks * (ranks + 1) / 2) as f32;
    for (x, total) in input.into_iter().zip(device.dtoh_copy(&total)?) {
        assert_eq!(total, (weights + 0.5) * x);
    }
    println!("rank {rank} of {ranks}: the sum is right");
    Ok(())
}

fn main() -> Result<()> {
    let ranks = Device::count()?;
    // SAFETY: loading NVIDIA's library is sound.
    if !unsafe { sys::is_culib_present() } {
        return Err(
            "cannot open `libnccl.so`: put its folder on LD_LIBRARY_PATH, \
                    and make that name a link if there is only `libnccl.so.2`"
                .into(),
        );
    }
    let id = nccl::get_uniqueid().map_err(describe)?;
    std::thread::scope(|scope| {
        for rank in 0..ranks {
            scope.spawn(move || {
                if let Err(error) = run_rank(id, rank, ranks) {
                    // The other ranks would wait for this one for ever.
                    eprintln!("error: rank {rank}: {error}");
                    std::process::exit(1);
                }
            });
        }
    });
    Ok(())
}
