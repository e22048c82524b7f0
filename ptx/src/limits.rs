//! What the parser refuses. Each limit is far above what compilers write.

/// The longest text, in bytes.
pub const TEXT_BYTES: usize = 128 << 20;

/// The most statements, declarations and operands in a module. It bounds the size of the tree.
pub const NODES: usize = 1 << 23;

/// The deepest nesting of scopes, operands, initializers or expressions.
pub const NESTING: usize = 64;

/// The most modifiers of one instruction.
pub const MODIFIERS: usize = 64;

/// The most registers that one declaration such as `.reg .b32 %r<9>` may name.
pub const REGISTERS: u32 = 1 << 24;

/// The largest variable or parameter, in bytes.
pub const VARIABLE_BYTES: u64 = 1 << 40;

/// The largest `.align`.
pub const ALIGNMENT: u32 = 1 << 24;

/// The most parameters of one function, and the most items in one list of operands.
pub const LIST_ITEMS: usize = 1 << 16;
