//! Integer arithmetic, and the bits of floats.

use half::f16;

/// The low 24 bits, as a signed number.
fn low_24(x: i32) -> i32 {
    x << 8 >> 8
}

/// Widens the bits of an unsigned operand.
fn unsigned(x: i32) -> u64 {
    x.cast_unsigned().into()
}

intrinsics! {
    abs(x: i32) -> i32 = x.wrapping_abs();
    llabs(x: i64) -> i64 = x.wrapping_abs();
    min(x: i32, y: i32) -> i32 = x.min(y);
    max(x: i32, y: i32) -> i32 = x.max(y);
    llmin(x: i64, y: i64) -> i64 = x.min(y);
    llmax(x: i64, y: i64) -> i64 = x.max(y);
    umin(x: i32, y: i32) -> i32 = (x as u32).min(y as u32) as i32;
    umax(x: i32, y: i32) -> i32 = (x as u32).max(y as u32) as i32;
    ullmin(x: i64, y: i64) -> i64 = (x as u64).min(y as u64) as i64;
    ullmax(x: i64, y: i64) -> i64 = (x as u64).max(y as u64) as i64;

    hadd(x: i32, y: i32) -> i32 = ((i64::from(x) + i64::from(y)) >> 1) as i32;
    rhadd(x: i32, y: i32) -> i32 = ((i64::from(x) + i64::from(y) + 1) >> 1) as i32;
    uhadd(x: i32, y: i32) -> i32 = ((unsigned(x) + unsigned(y)) >> 1) as i32;
    urhadd(x: i32, y: i32) -> i32 = ((unsigned(x) + unsigned(y) + 1) >> 1) as i32;
    sad(x: i32, y: i32, z: i32) -> i32 = z.wrapping_add_unsigned(x.abs_diff(y));
    usad(x: i32, y: i32, z: i32) -> i32 = z.wrapping_add_unsigned((x as u32).abs_diff(y as u32));
    mul24(x: i32, y: i32) -> i32 = low_24(x).wrapping_mul(low_24(y));
    umul24(x: i32, y: i32) -> i32 = (x & 0xff_ffff).wrapping_mul(y & 0xff_ffff);
    mulhi(x: i32, y: i32) -> i32 = ((i64::from(x) * i64::from(y)) >> 32) as i32;
    umulhi(x: i32, y: i32) -> i32 = ((unsigned(x) * unsigned(y)) >> 32) as i32;
    mul64hi(x: i64, y: i64) -> i64 = ((i128::from(x) * i128::from(y)) >> 64) as i64;
    umul64hi(x: i64, y: i64) -> i64 = ((u128::from(x as u64) * u128::from(y as u64)) >> 64) as i64;

    brev(x: i32) -> i32 = x.reverse_bits();
    brevll(x: i64) -> i64 = x.reverse_bits();
    clz(x: i32) -> i32 = x.leading_zeros() as i32;
    clzll(x: i64) -> i32 = x.leading_zeros() as i32;
    ffs(x: i32) -> i32 = if x == 0 { 0 } else { x.trailing_zeros() as i32 + 1 };
    ffsll(x: i64) -> i32 = if x == 0 { 0 } else { x.trailing_zeros() as i32 + 1 };
    popc(x: i32) -> i32 = x.count_ones() as i32;
    popcll(x: i64) -> i32 = x.count_ones() as i32;
    byte_perm(x: i32, y: i32, selector: i32) -> i32 = {
        let bytes = unsigned(y) << 32 | unsigned(x);
        i32::from_le_bytes([0, 4, 8, 12].map(|at| (bytes >> (8 * (selector >> at & 7))) as u8))
    };

    float_as_int(x: f32) -> i32 = x.to_bits() as i32;
    int_as_float(x: i32) -> f32 = f32::from_bits(x as u32);
    double_as_longlong(x: f64) -> i64 = x.to_bits() as i64;
    longlong_as_double(x: i64) -> f64 = f64::from_bits(x as u64);
    double2hiint(x: f64) -> i32 = (x.to_bits() >> 32) as i32;
    double2loint(x: f64) -> i32 = x.to_bits() as i32;
    hiloint2double(high: i32, low: i32) -> f64 = f64::from_bits(unsigned(high) << 32 | unsigned(low));
    int2double_rn(x: i32) -> f64 = x.into();
    uint2double_rn(x: i32) -> f64 = x.cast_unsigned().into();
    float2half_rn(x: f32) -> i16 = f16::from_f32(x).to_bits() as i16;
    half2float(x: i16) -> f32 = f16::from_bits(x as u16).to_f32();

    finitef(x: f32) -> i32 = x.is_finite().into();
    isfinited(x: f64) -> i32 = x.is_finite().into();
    isinff(x: f32) -> i32 = x.is_infinite().into();
    isinfd(x: f64) -> i32 = x.is_infinite().into();
    isnanf(x: f32) -> i32 = x.is_nan().into();
    isnand(x: f64) -> i32 = x.is_nan().into();
    signbitf(x: f32) -> i32 = x.is_sign_negative().into();
    signbitd(x: f64) -> i32 = x.is_sign_negative().into();
}
