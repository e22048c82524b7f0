use std::fmt::{self, Display, Formatter};

/// A register, a parameter or a variable in memory.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Variable {
    /// Its name, or the prefix of its names if it has a [`count`](Self::count).
    pub name: String,
    /// Where it lives.
    pub space: Space,
    /// Who can see it.
    pub linkage: Linkage,
    /// Its type, or its elements' type.
    pub ty: Type,
    /// The `n` of `.vn`, or 1.
    pub vector: u8,
    /// Its `.align`, a power of two.
    pub align: Option<u32>,
    /// The array's extents, outermost first. `[]` is 0 unless an initializer gives the length.
    pub dimensions: Vec<u64>,
    /// The `n` of `%r<n>`, which declares `%r0` to `%r(n-1)`.
    pub count: Option<u32>,
    /// Whether it is a parameter marked `.ptr`.
    pub is_pointer: bool,
    /// Whether it has the attribute `.managed`.
    pub is_managed: bool,
    /// Its first value.
    pub initializer: Option<Initializer>,
    /// The line of its name.
    pub line: u32,
}

impl Variable {
    /// Its size in bytes, at most [`VARIABLE_BYTES`](crate::limits::VARIABLE_BYTES).
    pub fn size(&self) -> u64 {
        let extents = self.dimensions.iter();
        extents.fold(self.element_size().into(), |size, &n| {
            size.saturating_mul(n)
        })
    }

    /// The size in bytes of one element, which may be a vector.
    pub fn element_size(&self) -> u32 {
        self.ty.size() * u32::from(self.vector)
    }

    /// Its alignment in bytes: the stated one, and at least its elements' size.
    pub fn alignment(&self) -> u32 {
        self.align.unwrap_or(1).max(self.element_size())
    }
}

/// A variable's first value, laid out as it will be in memory.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Initializer {
    /// Its leading bytes. The rest are zero, as are those that `addresses` will fill.
    pub bytes: Vec<u8>,
    /// What can be filled in only once symbols have addresses.
    pub addresses: Vec<AddressInitializer>,
}

/// An address in an initializer: store the low `size` bytes of `(symbol + addend) >> shift`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct AddressInitializer {
    /// Where it goes, in bytes from the variable's start.
    pub offset: usize,
    /// How many bytes it takes, from 1 to 8.
    pub size: usize,
    /// A variable or a function.
    pub symbol: String,
    /// Whether a variable's generic address is meant, not the one within its own space.
    pub generic: bool,
    /// Bytes to add to the address.
    pub addend: i64,
    /// Bits to drop, for the form `0xFF00(symbol)` that picks one byte.
    pub shift: u32,
}

/// A state space.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Space {
    /// `.reg`
    Reg,
    /// `.param`
    Param,
    /// `.local`
    Local,
    /// `.shared`
    Shared,
    /// `.global`
    Global,
    /// `.const`
    Const,
}

/// Who can see a symbol.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Linkage {
    /// No directive: this module alone.
    #[default]
    Internal,
    /// `.visible`
    Visible,
    /// `.extern`: defined elsewhere.
    Extern,
    /// `.weak`
    Weak,
    /// `.common`
    Common,
}

macro_rules! types {
    ($($variant:ident $name:literal $size:literal,)*) => {
        /// A type, in a declaration or among an instruction's modifiers.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Type {
            $(#[doc = concat!("`.", $name, "`")] $variant,)*
        }

        impl Type {
            /// The type of that name, given without its dot.
            pub fn from_name(name: &str) -> Option<Self> {
                match name {
                    $($name => Some(Self::$variant),)*
                    _ => None,
                }
            }

            /// Its name, without the dot.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }

            /// Its size in bytes. A predicate counts as 1, and an opaque handle as 8.
            pub fn size(self) -> u32 {
                match self {
                    $(Self::$variant => $size,)*
                }
            }
        }
    };
}

types! {
    Pred "pred" 1,
    B8 "b8" 1, B16 "b16" 2, B32 "b32" 4, B64 "b64" 8, B128 "b128" 16,
    U8 "u8" 1, U16 "u16" 2, U32 "u32" 4, U64 "u64" 8,
    S8 "s8" 1, S16 "s16" 2, S32 "s32" 4, S64 "s64" 8,
    U16x2 "u16x2" 4, S16x2 "s16x2" 4,
    F16 "f16" 2, F16x2 "f16x2" 4, BF16 "bf16" 2, BF16x2 "bf16x2" 4,
    TF32 "tf32" 4, F32 "f32" 4, F64 "f64" 8,
    E4M3x2 "e4m3x2" 2, E5M2x2 "e5m2x2" 2,
    TexRef "texref" 8, SamplerRef "samplerref" 8, SurfRef "surfref" 8,
}

impl Type {
    /// Whether it is one of `.s8` to `.s64`.
    pub fn is_signed(self) -> bool {
        matches!(self, Self::S8 | Self::S16 | Self::S32 | Self::S64)
    }
}

impl Display for Type {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, ".{}", self.name())
    }
}
