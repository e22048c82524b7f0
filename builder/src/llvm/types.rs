//! Types, and the constants made from them.

use super::{Context, Value, api::handle, llvm_functions};

handle!(
    /// An LLVM type. Equal types are the same handle.
    Type
);

/// `LLVMTypeKind`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub(crate) struct TypeKind(u32);

impl TypeKind {
    pub const VOID: Self = Self(0);
    pub const FLOAT: Self = Self(2);
    pub const DOUBLE: Self = Self(3);
    pub const INTEGER: Self = Self(8);
    pub const STRUCT: Self = Self(10);
    pub const ARRAY: Self = Self(11);
    pub const POINTER: Self = Self(12);
    pub const VECTOR: Self = Self(13);
}

llvm_functions! {
    fn LLVMConstAllOnes(ty: Type) -> Value;
    fn LLVMVoidTypeInContext(context: Context) -> Type;
    fn LLVMIntTypeInContext(context: Context, bits: u32) -> Type;
    fn LLVMPointerTypeInContext(context: Context, space: u32) -> Type;
    fn LLVMArrayType2(element: Type, len: u64) -> Type;
    fn LLVMFunctionType(result: Type, parameters: *const Type, count: u32, variadic: i32) -> Type;
    fn LLVMGetTypeKind(ty: Type) -> TypeKind;
    fn LLVMGetTypeContext(ty: Type) -> Context;
    fn LLVMGetIntTypeWidth(ty: Type) -> u32;
    fn LLVMGetPointerAddressSpace(ty: Type) -> u32;
    fn LLVMGetReturnType(ty: Type) -> Type;
    fn LLVMConstInt(ty: Type, value: u64, sign_extend: i32) -> Value;
    fn LLVMConstNull(ty: Type) -> Value;
    fn LLVMGetUndef(ty: Type) -> Value;
    fn LLVMConstStringInContext2(context: Context, bytes: *const u8, len: usize, no_nul: i32) -> Value;
}

impl Context {
    pub fn void(self) -> Type {
        LLVMVoidTypeInContext(self)
    }

    pub fn int(self, bits: u32) -> Type {
        LLVMIntTypeInContext(self, bits)
    }

    pub fn pointer(self, space: u32) -> Type {
        LLVMPointerTypeInContext(self, space)
    }

    /// `[len x i8]`.
    pub fn bytes(self, len: u64) -> Type {
        LLVMArrayType2(self.int(8), len)
    }

    pub fn constant_bytes(self, bytes: &[u8]) -> Value {
        LLVMConstStringInContext2(self, bytes.as_ptr(), bytes.len(), 1)
    }
}

impl Type {
    pub fn kind(self) -> TypeKind {
        LLVMGetTypeKind(self)
    }

    pub fn context(self) -> Context {
        LLVMGetTypeContext(self)
    }

    pub fn int_width(self) -> Option<u32> {
        (self.kind() == TypeKind::INTEGER).then(|| LLVMGetIntTypeWidth(self))
    }

    pub fn address_space(self) -> Option<u32> {
        (self.kind() == TypeKind::POINTER).then(|| LLVMGetPointerAddressSpace(self))
    }

    /// The type of a function that returns this one.
    pub fn function(self, parameters: &[Type]) -> Type {
        LLVMFunctionType(self, parameters.as_ptr(), parameters.len() as u32, 0)
    }

    /// What a function of this type returns.
    pub fn result(self) -> Type {
        LLVMGetReturnType(self)
    }

    pub fn constant(self, value: u64) -> Value {
        LLVMConstInt(self, value, 0)
    }

    pub fn all_ones(self) -> Value {
        LLVMConstAllOnes(self)
    }

    pub fn zero(self) -> Value {
        LLVMConstNull(self)
    }

    pub fn undefined(self) -> Value {
        LLVMGetUndef(self)
    }
}
