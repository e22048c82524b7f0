//! Element types that are chosen at run time.

use std::fmt;
use std::str::FromStr;

use half::{bf16, f16};

use crate::{AnyBits, Error};

mod sealed {
    pub trait Sealed {}
}

/// A number type that has a [`DType`].
pub trait Element: AnyBits + Copy + sealed::Sealed {
    /// This type, as a value.
    const DTYPE: DType;
}

macro_rules! dtypes {
    ($($variant:ident $ty:ident,)*) => {
        /// The type of a [`DynBuffer`](crate::DynBuffer)'s elements. It parses from, and prints as,
        /// its Rust name.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum DType {
            $(#[doc = concat!("`", stringify!($ty), "`")] $variant,)*
        }

        impl DType {
            /// Every type.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The bytes of one element.
            pub const fn size(self) -> usize {
                match self {
                    $(Self::$variant => size_of::<$ty>(),)*
                }
            }

            /// The type's name in Rust.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => stringify!($ty),)*
                }
            }
        }

        $(
            impl sealed::Sealed for $ty {}

            impl Element for $ty {
                const DTYPE: DType = DType::$variant;
            }
        )*
    };
}

dtypes! {
    F16 f16,
    BF16 bf16,
    F32 f32,
    F64 f64,
    I8 i8,
    I16 i16,
    I32 i32,
    I64 i64,
    U8 u8,
    U16 u16,
    U32 u32,
    U64 u64,
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for DType {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let named = |dtype: &&Self| dtype.name().eq_ignore_ascii_case(text.trim());
        Self::ALL.iter().find(named).copied().ok_or_else(|| {
            let names: Vec<_> = Self::ALL.iter().map(|dtype| dtype.name()).collect();
            let names = names.join(", ");
            Error::invalid_input(format!("`{text}` is not a type; the types are {names}"))
        })
    }
}
