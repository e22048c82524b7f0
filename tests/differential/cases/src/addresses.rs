//! Address arithmetic, which GPU back ends rewrite far more than others do.

use core::hint::black_box;

use crate::{Group, Inputs};

const REACH: usize = 300;

static TABLE: [u16; 2 * REACH] = {
    let mut table = [0; 2 * REACH];
    let mut index = 0;
    while index < table.len() {
        table[index] = index as u16;
        index += 1;
    }
    table
};

/// The middle of a table whose entries are their own indices.
#[derive(Clone, Copy)]
pub struct Middle(*const u16);

impl Middle {
    #[inline(always)]
    pub fn new() -> Self {
        Self(black_box(TABLE.as_ptr().wrapping_add(REACH)))
    }

    /// The entry `near + far` from the middle. Each is added to the pointer by itself.
    #[inline(always)]
    pub fn at(self, near: i8, far: impl Into<i16>) -> u16 {
        let far = far.into();
        assert!(near.unsigned_abs() <= 40 && far.unsigned_abs() <= 256);
        // SAFETY: the sum is within `REACH` of the middle.
        unsafe {
            *self
                .0
                .wrapping_offset(near.into())
                .wrapping_offset(far.into())
        }
    }
}

fn around<T>(read: impl FnOnce(Middle) -> T) -> T {
    read(Middle::new())
}

pub const GROUPS: &[Group] = &[group!(addresses, Inputs::Integers(8), |a: i8, b: u8| [
    // As in the merge step of `slice::sort`.
    around(|table| (
        table.at(7, -i16::from(a < b as i8)),
        table.at(3, -i16::from(a >= b as i8))
    )),
    around(|table| (
        table.at(0, a),
        table.at(0, a.wrapping_add(1)),
        table.at(0, a.wrapping_sub(100))
    )),
    around(|table| (
        table.at(1, b),
        table.at(2, b.wrapping_add(1)),
        table.at(3, b.wrapping_add(200))
    )),
    around(|table| (
        table.at(0, a),
        table.at(0, a.wrapping_add(b as i8)),
        table.at(0, a.wrapping_mul(3)),
        table.at(0, !a)
    )),
    around(|table| {
        let sum = (black_box(u32::from(b)) & 127) + 3;
        (table.at(0, sum as i8), black_box(sum))
    }),
    around(|table| (
        table.at(0, b & 0xf0),
        table.at(0, (b & 0xf0) ^ 0x14),
        table.at(0, b | 3),
        table.at(0, a ^ -128)
    )),
])];
