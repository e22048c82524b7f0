use crate::{Function, LaunchBounds, Type};

/// What a launch must know of a kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Signature {
    /// The entry's name.
    pub name: String,
    /// Its parameters, in order.
    pub parameters: Vec<Parameter>,
    /// Its limits on the shape of a launch.
    pub bounds: LaunchBounds,
    /// The line of its `.entry`.
    pub line: u32,
}

/// One parameter of a kernel, and its place among the parameter bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Parameter {
    /// Its name in the PTX.
    pub name: String,
    /// Its type, or its elements' type. A struct is an array of [`Type::B8`].
    pub ty: Type,
    /// Whether it is marked `.ptr`. Many pointers are not.
    pub is_pointer: bool,
    /// Its size in bytes.
    pub size: usize,
    /// Its alignment in bytes.
    pub align: usize,
    /// Where it starts.
    pub offset: usize,
}

impl Signature {
    /// The size of all parameters, with the padding between them and none after the last.
    pub fn parameter_bytes(&self) -> usize {
        self.parameters
            .last()
            .map_or(0, |last| last.offset.saturating_add(last.size))
    }
}

impl Function {
    /// Lays out the parameters as the driver does: each at the next multiple of its alignment.
    pub fn signature(&self) -> Signature {
        let narrow = |bytes: u64| usize::try_from(bytes).unwrap_or(usize::MAX);
        let mut end = 0u64;
        let parameters = self.parameters.iter().map(|variable| {
            let offset = end.next_multiple_of(variable.alignment().into());
            end = offset + variable.size();
            Parameter {
                name: variable.name.clone(),
                ty: variable.ty,
                is_pointer: variable.is_pointer,
                size: narrow(variable.size()),
                align: narrow(variable.alignment().into()),
                offset: narrow(offset),
            }
        });
        Signature {
            name: self.name.clone(),
            parameters: parameters.collect(),
            bounds: self.bounds,
            line: self.line,
        }
    }
}
