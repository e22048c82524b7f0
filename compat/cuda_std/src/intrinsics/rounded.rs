//! Arithmetic and conversions in each of the four rounding modes.

use olivine_device::ptx;
use pastey::paste;

/// Defines `name_rn`, `_rz`, `_ru` and `_rd`, as the instruction with the mode between two texts.
macro_rules! in_each_mode {
    ($($name:ident $params:tt -> $result:ident $out:ident = $before:literal $after:literal;)*) => {$(
        in_each_mode!(@mode rn "rn", $name $params -> $result $out = $before $after);
        in_each_mode!(@mode rz "rz", $name $params -> $result $out = $before $after);
        in_each_mode!(@mode ru "rp", $name $params -> $result $out = $before $after);
        in_each_mode!(@mode rd "rm", $name $params -> $result $out = $before $after);
    )*};
    (@mode $suffix:ident $mode:literal, $name:ident($($arg:ident),*: $ty:ident $in:ident)
        -> $result:ident $out:ident = $before:literal $after:literal) => {paste! {
        intrinsics! {
            [<$name _ $suffix>]($($arg: $ty),*) -> $result = {
                let result: $result;
                ptx!(concat!($before, $mode, $after, ";"), out($out) result, $(in($in) $arg,)*
                    options(pure, nomem, nostack));
                result
            };
        }
    }};
}

in_each_mode! {
    fadd(x, y: f32 reg32) -> f32 reg32 = "add." ".f32 {}, {}, {}";
    fsub(x, y: f32 reg32) -> f32 reg32 = "sub." ".f32 {}, {}, {}";
    fmul(x, y: f32 reg32) -> f32 reg32 = "mul." ".f32 {}, {}, {}";
    fdiv(x, y: f32 reg32) -> f32 reg32 = "div." ".f32 {}, {}, {}";
    fmaf(x, y, z: f32 reg32) -> f32 reg32 = "fma." ".f32 {}, {}, {}, {}";
    frcp(x: f32 reg32) -> f32 reg32 = "rcp." ".f32 {}, {}";
    fsqrt(x: f32 reg32) -> f32 reg32 = "sqrt." ".f32 {}, {}";
    dadd(x, y: f64 reg64) -> f64 reg64 = "add." ".f64 {}, {}, {}";
    dmul(x, y: f64 reg64) -> f64 reg64 = "mul." ".f64 {}, {}, {}";
    ddiv(x, y: f64 reg64) -> f64 reg64 = "div." ".f64 {}, {}, {}";
    fma(x, y, z: f64 reg64) -> f64 reg64 = "fma." ".f64 {}, {}, {}, {}";
    drcp(x: f64 reg64) -> f64 reg64 = "rcp." ".f64 {}, {}";
    dsqrt(x: f64 reg64) -> f64 reg64 = "sqrt." ".f64 {}, {}";

    double2float(x: f64 reg64) -> f32 reg32 = "cvt." ".f32.f64 {}, {}";
    double2int(x: f64 reg64) -> i32 reg32 = "cvt." "i.s32.f64 {}, {}";
    double2uint(x: f64 reg64) -> i32 reg32 = "cvt." "i.u32.f64 {}, {}";
    double2ll(x: f64 reg64) -> i64 reg64 = "cvt." "i.s64.f64 {}, {}";
    double2ull(x: f64 reg64) -> i64 reg64 = "cvt." "i.u64.f64 {}, {}";
    float2int(x: f32 reg32) -> i32 reg32 = "cvt." "i.s32.f32 {}, {}";
    float2uint(x: f32 reg32) -> i32 reg32 = "cvt." "i.u32.f32 {}, {}";
    float2ll(x: f32 reg32) -> i64 reg64 = "cvt." "i.s64.f32 {}, {}";
    float2ull(x: f32 reg32) -> i64 reg64 = "cvt." "i.u64.f32 {}, {}";
    int2float(x: i32 reg32) -> f32 reg32 = "cvt." ".f32.s32 {}, {}";
    uint2float(x: i32 reg32) -> f32 reg32 = "cvt." ".f32.u32 {}, {}";
    ll2float(x: i64 reg64) -> f32 reg32 = "cvt." ".f32.s64 {}, {}";
    ull2float(x: i64 reg64) -> f32 reg32 = "cvt." ".f32.u64 {}, {}";
    ll2double(x: i64 reg64) -> f64 reg64 = "cvt." ".f64.s64 {}, {}";
    ull2double(x: i64 reg64) -> f64 reg64 = "cvt." ".f64.u64 {}, {}";
}
