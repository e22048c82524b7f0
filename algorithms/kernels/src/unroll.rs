//! Loops that are unrolled whatever their size.

/// `for $i in 0..$count`, written out, for a constant count of at most 16.
///
/// An array stays in registers only if every index into it is a constant, so this cannot be left to
/// the optimiser's size limits.
macro_rules! unroll {
    (for $i:ident in 0..$count:tt $body:block) => {{
        const { assert!($count <= 16) };
        unroll!(@ $i, $count, $body, 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15);
    }};
    (@ $i:ident, $count:tt, $body:block, $($index:literal)*) => {$(
        if const { $index < $count } {
            let $i = core::convert::identity($index);
            $body
        }
    )*};
}

pub(crate) use unroll;
