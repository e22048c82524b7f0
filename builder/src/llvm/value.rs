//! What all values have: a type, a name, operands and users. Also constants.

use std::fmt;

use super::{
    Text, Type, TypeKind,
    api::{handle, list},
    llvm_functions,
};

handle!(
    /// A function, variable, argument, instruction or constant.
    Value
);
handle!(Use);

llvm_functions! {
    fn LLVMTypeOf(value: Value) -> Type;
    fn LLVMGetValueName2(value: Value, len: &mut usize) -> Text;
    fn LLVMSetValueName2(value: Value, name: *const u8, len: usize);
    fn LLVMPrintValueToString(value: Value) -> Text;
    fn LLVMReplaceAllUsesWith(old: Value, new: Value);
    fn LLVMGetFirstUse(value: Value) -> Option<Use>;
    fn LLVMGetNextUse(one: Use) -> Option<Use>;
    fn LLVMGetUser(one: Use) -> Value;
    fn LLVMGetNumOperands(value: Value) -> i32;
    fn LLVMGetOperand(value: Value, index: u32) -> Value;
    fn LLVMSetOperand(value: Value, index: u32, operand: Value);
    fn LLVMIsAUser(value: Value) -> Option<Value>;
    fn LLVMIsAFunction(value: Value) -> Option<Value>;
    fn LLVMIsAGlobalVariable(value: Value) -> Option<Value>;
    fn LLVMIsAArgument(value: Value) -> Option<Value>;
    fn LLVMIsAInstruction(value: Value) -> Option<Value>;
    fn LLVMIsAConstant(value: Value) -> Option<Value>;
    fn LLVMIsAConstantInt(value: Value) -> Option<Value>;
    fn LLVMIsAConstantFP(value: Value) -> Option<Value>;
    fn LLVMIsAConstantExpr(value: Value) -> Option<Value>;
    fn LLVMIsAConstantDataSequential(value: Value) -> Option<Value>;
    fn LLVMIsConstantString(value: Value) -> i32;
    fn LLVMIsNull(value: Value) -> i32;
    fn LLVMIsUndef(value: Value) -> i32;
    fn LLVMConstIntGetZExtValue(value: Value) -> u64;
    fn LLVMConstRealGetDouble(value: Value, is_rounded: &mut i32) -> f64;
    fn LLVMGetAsString(value: Value, len: &mut usize) -> Text;
    fn LLVMConstAddrSpaceCast(value: Value, to: Type) -> Value;
}

impl Value {
    pub fn ty(self) -> Type {
        LLVMTypeOf(self)
    }

    pub fn name(self) -> String {
        let mut len = 0;
        LLVMGetValueName2(self, &mut len).with_len(len)
    }

    /// LLVM changes the name if it is taken.
    pub fn set_name(self, name: &str) {
        LLVMSetValueName2(self, name.as_ptr(), name.len());
    }

    pub fn replace_uses_with(self, new: Value) {
        LLVMReplaceAllUsesWith(self, new);
    }

    /// Each user, once for each use.
    pub fn users(self) -> Vec<Value> {
        list(LLVMGetFirstUse(self), LLVMGetNextUse)
            .into_iter()
            .map(LLVMGetUser)
            .collect()
    }

    pub fn is_used(self) -> bool {
        LLVMGetFirstUse(self).is_some()
    }

    pub fn operand(self, index: u32) -> Value {
        LLVMGetOperand(self, index)
    }

    /// The operands of an instruction or a constant. A call's last is its callee.
    pub fn operands(self) -> Vec<Value> {
        let count = LLVMIsAUser(self).map_or(0, LLVMGetNumOperands);
        (0..count as u32).map(|index| self.operand(index)).collect()
    }

    pub fn set_operand(self, index: u32, operand: Value) {
        LLVMSetOperand(self, index, operand);
    }

    pub fn is_function(self) -> bool {
        LLVMIsAFunction(self).is_some()
    }

    pub fn is_variable(self) -> bool {
        LLVMIsAGlobalVariable(self).is_some()
    }

    pub fn is_global(self) -> bool {
        self.is_function() || self.is_variable()
    }

    pub fn is_argument(self) -> bool {
        LLVMIsAArgument(self).is_some()
    }

    pub fn is_instruction(self) -> bool {
        LLVMIsAInstruction(self).is_some()
    }

    /// Functions and variables are constants too: their addresses are.
    pub fn is_constant(self) -> bool {
        LLVMIsAConstant(self).is_some()
    }

    pub fn is_constant_expression(self) -> bool {
        LLVMIsAConstantExpr(self).is_some()
    }

    pub fn is_zero(self) -> bool {
        LLVMIsNull(self) != 0
    }

    /// `undef` or `poison`.
    pub fn is_undefined(self) -> bool {
        LLVMIsUndef(self) != 0
    }

    /// The value of a constant integer of up to 64 bits.
    pub fn as_u64(self) -> Option<u64> {
        let fits = self.ty().int_width().is_some_and(|bits| bits <= 64);
        LLVMIsAConstantInt(self)
            .filter(|_| fits)
            .map(LLVMConstIntGetZExtValue)
    }

    /// The value of a constant float.
    pub fn as_f64(self) -> Option<f64> {
        LLVMIsAConstantFP(self).map(|constant| LLVMConstRealGetDouble(constant, &mut 0))
    }

    /// The bytes of a constant that holds no pointer, in the forms that rustc writes. Undefined
    /// bytes are zero.
    pub fn as_bytes(self, module: super::Module) -> Option<Vec<u8>> {
        if self.is_zero() || self.is_undefined() {
            return Some(vec![0; module.size_of(self.ty()) as usize]);
        }
        if LLVMIsAConstantDataSequential(self).is_some() && LLVMIsConstantString(self) != 0 {
            let mut len = 0;
            return Some(LLVMGetAsString(self, &mut len).bytes(len));
        }
        let fields = (self.ty().kind() == TypeKind::STRUCT).then(|| self.operands())?;
        let fields = fields.into_iter().map(|field| field.as_bytes(module));
        Some(fields.collect::<Option<Vec<_>>>()?.concat())
    }

    /// A constant pointer, seen from another address space.
    pub fn constant_cast(self, space: u32) -> Value {
        LLVMConstAddrSpaceCast(self, self.ty().context().pointer(space))
    }

    /// The functions and variables that a constant is, or holds the address of.
    pub fn mentioned_globals(self, found: &mut Vec<Value>) {
        if self.is_global() {
            found.push(self);
        } else if self.is_constant() {
            self.operands()
                .into_iter()
                .for_each(|part| part.mentioned_globals(found));
        }
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&LLVMPrintValueToString(*self).into_message())
    }
}
