use super::{Instruction, Linkage, Variable};

/// An `.entry` or a `.func`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Function {
    /// Its name.
    pub name: String,
    /// Whether the host or the device calls it.
    pub kind: FunctionKind,
    /// Who can see it.
    pub linkage: Linkage,
    /// What it returns. A kernel returns nothing.
    pub returns: Vec<Variable>,
    /// What it takes.
    pub parameters: Vec<Variable>,
    /// A kernel's limits on the shape of a launch.
    pub bounds: LaunchBounds,
    /// Its statements, or `None` if it is only declared.
    pub body: Option<Vec<Statement>>,
    /// Its `.loc` directives, which [`Instruction::location`] indexes.
    pub locations: Vec<Location>,
    /// The line of its name.
    pub line: u32,
}

/// Who calls a [`Function`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FunctionKind {
    /// `.entry`: a kernel.
    Entry,
    /// `.func`: a device function.
    Func,
}

/// The directives between a kernel's parameters and its body. An omitted dimension is 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct LaunchBounds {
    /// `.maxntid`: a block has at most the product of these many threads.
    pub max_threads: Option<[u32; 3]>,
    /// `.reqntid`: a block has exactly this shape.
    pub required_threads: Option<[u32; 3]>,
    /// `.minnctapersm`.
    pub min_blocks_per_sm: Option<u32>,
    /// `.maxnreg`.
    pub max_registers: Option<u32>,
    /// `.reqnctapercluster`: a cluster has exactly this shape.
    pub required_cluster: Option<[u32; 3]>,
    /// `.maxclusterrank`: a cluster has at most this many blocks.
    pub max_cluster_blocks: Option<u32>,
    /// `.explicitcluster`: a launch must have a cluster shape.
    pub explicit_cluster: bool,
}

/// A place in the program that the PTX was compiled from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Location {
    /// The file's number, for [`Module::file`](super::Module::file).
    pub file: u32,
    /// The line, or 0 for code that belongs to no line.
    pub line: u32,
    /// The column, or 0.
    pub column: u32,
    /// For inlined code, the call: an earlier index into [`Function::locations`].
    pub inlined_at: Option<u32>,
}

/// One item of a function's body.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Statement {
    /// An instruction.
    Instruction(Instruction),
    /// A declaration of one name. `.reg .b32 a, b;` is two of these.
    Variable(Variable),
    /// `{ … }`: a scope for names and labels.
    Block(Vec<Statement>),
    /// `name:`
    Label {
        /// The label.
        name: String,
        /// Its line.
        line: u32,
    },
    /// `name: .branchtargets a, b;`, the table of a `brx.idx`.
    BranchTargets {
        /// The table's name.
        name: String,
        /// The labels, with the shorthand `a<3>` spelled out.
        labels: Vec<String>,
        /// Its line.
        line: u32,
    },
    /// `name: .calltargets f, g;`, what an indirect call may reach.
    CallTargets {
        /// The list's name.
        name: String,
        /// The functions.
        functions: Vec<String>,
        /// Its line.
        line: u32,
    },
    /// `name: .callprototype …;`
    Prototype(Prototype),
}

/// The type of an indirect call.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Prototype {
    /// The label by which calls refer to it.
    pub name: String,
    /// What the callee returns.
    pub returns: Vec<Variable>,
    /// What it takes.
    pub parameters: Vec<Variable>,
    /// Its line.
    pub line: u32,
}

impl Function {
    /// Every instruction of the body in order, those of nested scopes included.
    pub fn instructions(&self) -> impl Iterator<Item = &Instruction> {
        let mut scopes = vec![self.body.as_deref().unwrap_or_default().iter()];
        std::iter::from_fn(move || {
            loop {
                match scopes.last_mut()?.next() {
                    Some(Statement::Instruction(instruction)) => return Some(instruction),
                    Some(Statement::Block(inner)) => scopes.push(inner.iter()),
                    Some(_) => {}
                    None => drop(scopes.pop()),
                }
            }
        })
    }

    /// The location with that index, then each call that it was inlined into, outermost last.
    pub fn inline_stack(&self, location: Option<u32>) -> impl Iterator<Item = &Location> {
        let find = |index: Option<u32>| self.locations.get(index? as usize);
        std::iter::successors(find(location), move |inner| find(inner.inlined_at))
    }
}
