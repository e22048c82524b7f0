//! The syntax tree. Lines count from 1.

mod function;
mod instruction;
mod variable;

pub use function::{Function, FunctionKind, LaunchBounds, Location, Prototype, Statement};
pub use instruction::{Guard, Instruction, Operand};
pub use variable::{AddressInitializer, Initializer, Linkage, Space, Type, Variable};

/// One PTX file.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Module {
    /// The major and minor number of `.version`.
    pub version: (u32, u32),
    /// The words of `.target`, such as `sm_90a` and `debug`.
    pub target: Vec<String>,
    /// `.address_size`: 32 or 64.
    pub address_size: u32,
    /// The `.file` table.
    pub files: Vec<SourceFile>,
    /// Variables declared outside functions, in order.
    pub variables: Vec<Variable>,
    /// Kernels and functions, in order. A name appears once: a definition replaces its
    /// forward declaration.
    pub functions: Vec<Function>,
    /// Other names of functions.
    pub aliases: Vec<Alias>,
}

/// A `.file` directive.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SourceFile {
    /// The number by which `.loc` refers to it.
    pub index: u32,
    /// Its path.
    pub path: String,
}

/// An `.alias` directive.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Alias {
    /// The new name.
    pub name: String,
    /// The function that it stands for.
    pub target: String,
}

impl Module {
    /// The kernels that have a body.
    pub fn entries(&self) -> impl Iterator<Item = &Function> {
        self.functions
            .iter()
            .filter(|function| function.kind == FunctionKind::Entry && function.body.is_some())
    }

    /// The kernel of that name.
    pub fn entry(&self, name: &str) -> Option<&Function> {
        self.entries().find(|entry| entry.name == name)
    }

    /// The path of the `.file` with that number.
    pub fn file(&self, index: u32) -> Option<&str> {
        let file = self.files.iter().find(|file| file.index == index)?;
        Some(&file.path)
    }

    /// The number of the target architecture: 90 for `sm_90` and for `sm_90a`.
    pub fn sm(&self) -> Option<u32> {
        self.target.iter().find_map(|word| {
            let name = word.strip_prefix("sm_").or(word.strip_prefix("compute_"))?;
            name.trim_end_matches(char::is_alphabetic).parse().ok()
        })
    }
}
