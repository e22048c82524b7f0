use olivine::{Buffer, Result, Stream};

const PTX: &str = include_str!(concat!(env!("OUT_DIR"), "/squares_kernels.ptx"));

/// The first `len` squares.
pub fn squares(stream: &Stream, len: usize) -> Result<Buffer<u32>> {
    let module = stream.device().load_ptx_text(PTX)?;
    let kernel = module.kernel(squares_kernels::squares())?;
    let mut output = stream.alloc_zeros(len)?;
    kernel.launch(stream, kernel.for_len(len), (&mut output,))?;
    Ok(output)
}
