//! The float operations that the GPU has as instructions. On the host, `libm` stands in.

macro_rules! native {
    ($($name:ident($($arg:ident),*): $ty:ident = $link:literal else $host:expr;)*) => {$(
        #[cfg(target_arch = "nvptx64")]
        intrinsic! { pub(super) fn $name($($arg: $ty),*) -> $ty = $link; }

        #[cfg(not(target_arch = "nvptx64"))]
        #[inline]
        pub(super) fn $name($($arg: $ty),*) -> $ty {
            $host
        }
    )*};
}

native! {
    floor_f32(x): f32 = "llvm.floor.f32" else libm::floorf(x);
    floor_f64(x): f64 = "llvm.floor.f64" else libm::floor(x);
    ceil_f32(x): f32 = "llvm.ceil.f32" else libm::ceilf(x);
    ceil_f64(x): f64 = "llvm.ceil.f64" else libm::ceil(x);
    trunc_f32(x): f32 = "llvm.trunc.f32" else libm::truncf(x);
    trunc_f64(x): f64 = "llvm.trunc.f64" else libm::trunc(x);
    round_even_f32(x): f32 = "llvm.roundeven.f32" else libm::roundevenf(x);
    round_even_f64(x): f64 = "llvm.roundeven.f64" else libm::roundeven(x);
    fma_f32(a, b, c): f32 = "llvm.fma.f32" else libm::fmaf(a, b, c);
    fma_f64(a, b, c): f64 = "llvm.fma.f64" else libm::fma(a, b, c);
    sqrt_f32(x): f32 = "llvm.sqrt.f32" else libm::sqrtf(x);
    sqrt_f64(x): f64 = "llvm.sqrt.f64" else libm::sqrt(x);

    rsqrt_f32(x): f32 = "llvm.nvvm.rsqrt.approx.f" else (1.0 / libm::sqrt(x.into())) as f32;
}

/// Approximate instructions. They are inline PTX because their intrinsics' names change between
/// LLVM versions.
macro_rules! approximate {
    ($($name:ident($x:ident) = $instruction:literal else $host:expr;)*) => {$(
        #[inline(always)]
        pub(super) fn $name($x: f32) -> f32 {
            if !cfg!(target_arch = "nvptx64") {
                return $host;
            }
            let result;
            // SAFETY: it touches only registers.
            unsafe {
                ptx!(concat!($instruction, " {}, {};"), out(reg32) result, in(reg32) $x,
                    options(pure, nomem, nostack));
            }
            result
        }
    )*};
}

approximate! {
    exp2_f32(x) = "ex2.approx.f32" else libm::exp2f(x);
    exp2_flushing(x) = "ex2.approx.ftz.f32" else libm::exp2f(x);
    log2_flushing(x) = "lg2.approx.ftz.f32" else libm::log2f(x);
    recip_flushing(x) = "rcp.approx.ftz.f32" else 1.0 / x;
    sqrt_flushing(x) = "sqrt.approx.ftz.f32" else libm::sqrtf(x);
    rsqrt_flushing(x) = "rsqrt.approx.ftz.f32" else 1.0 / libm::sqrtf(x);
    sin_flushing(x) = "sin.approx.ftz.f32" else libm::sinf(x);
    cos_flushing(x) = "cos.approx.ftz.f32" else libm::cosf(x);
    tanh_coarse(x) = "tanh.approx.f32" else libm::tanhf(x);
}

// Adding the largest number below a half carries exactly the halves and above to the next integer.
#[inline(always)]
pub(super) fn round_f32(x: f32) -> f32 {
    trunc_f32(x + const { 0.5f32.next_down() }.copysign(x))
}

#[inline(always)]
pub(super) fn round_f64(x: f64) -> f64 {
    trunc_f64(x + const { 0.5f64.next_down() }.copysign(x))
}
