//! Declarations of registers, parameters and variables.

use super::{Parser, Result, excerpt};
use crate::lexer::Kind;
use crate::{Linkage, Space, Type, Variable, limits};

fn space(word: &str) -> Option<Space> {
    Some(match word {
        ".reg" => Space::Reg,
        ".param" => Space::Param,
        ".local" => Space::Local,
        ".shared" => Space::Shared,
        ".global" | ".tex" => Space::Global,
        ".const" => Space::Const,
        _ => return None,
    })
}

impl Parser<'_> {
    pub(super) fn at_variable(&self) -> bool {
        space(self.token.text).is_some()
    }

    /// A declaration up to its semicolon.
    pub(super) fn variables(&mut self, linkage: Linkage) -> Result<Vec<Variable>> {
        let template = self.qualifiers(linkage)?;
        if self.at(";") {
            return Err(self.expected("a name"));
        }
        self.list(";", |parser| {
            let mut variable = parser.declarator(template.clone())?;
            if parser.eat("=")? {
                parser.initializer(&mut variable)?;
            }
            Ok(variable)
        })
    }

    pub(super) fn parameter(&mut self) -> Result<Variable> {
        if !self.at(".param") && !self.at(".reg") {
            return Err(self.expected("`.param` or `.reg`"));
        }
        let template = self.qualifiers(Linkage::Internal)?;
        self.declarator(template)
    }

    /// All that comes before the names, as a variable that has no name yet.
    fn qualifiers(&mut self, linkage: Linkage) -> Result<Variable> {
        let home = space(self.token.text)
            .ok_or_else(|| self.expected("a state space such as `.global`"))?;
        self.advance()?;
        let (mut ty, mut vector, mut align) = (None, 1, None);
        let (mut is_pointer, mut is_managed) = (false, false);
        while self.token.kind == Kind::Dotted {
            let token = self.advance()?;
            match token.text {
                ".v2" => vector = 2,
                ".v4" => vector = 4,
                ".v8" => vector = 8,
                ".ptr" => is_pointer = true,
                ".attribute" => is_managed |= self.attributes()?,
                // After `.ptr`, a space and an alignment describe what it points to.
                ".align" if is_pointer => drop(self.alignment()?),
                word if is_pointer && space(word).is_some() => {}
                ".align" => align = Some(self.alignment()?),
                word => match Type::from_name(&word[1..]) {
                    Some(named) if ty.is_none() => ty = Some(named),
                    Some(_) => {
                        return Err(
                            self.error(token, "a declaration has one type, and this is a second")
                        );
                    }
                    None => {
                        return Err(self.error(token, format!("{} is not a type", excerpt(word))));
                    }
                },
            }
        }
        Ok(Variable {
            name: String::new(),
            space: home,
            linkage,
            ty: ty.ok_or_else(|| self.expected("a type such as `.u32`"))?,
            vector,
            align,
            dimensions: Vec::new(),
            count: None,
            is_pointer,
            is_managed,
            initializer: None,
            line: 0,
        })
    }

    fn alignment(&mut self) -> Result<u32> {
        let token = self.token;
        let align = self.number()?;
        if !align.is_power_of_two() || align > limits::ALIGNMENT {
            let message = format!(
                "an alignment is a power of two up to the limit of {}",
                limits::ALIGNMENT
            );
            return Err(self.error(token, message));
        }
        Ok(align)
    }

    /// What follows `.attribute`. Returns whether `.managed` is among it.
    pub(super) fn attributes(&mut self) -> Result<bool> {
        self.expect("(")?;
        let managed = self.list(")", |parser| {
            let attribute = parser.expect_kind(Kind::Dotted, "an attribute")?;
            if parser.eat("(")? {
                parser.list(")", Self::integer)?;
            }
            Ok(attribute.text == ".managed")
        })?;
        Ok(managed.contains(&true))
    }

    /// A name with its `<count>` or its `[extents]`.
    fn declarator(&mut self, mut variable: Variable) -> Result<Variable> {
        let start = self.token;
        variable.line = start.line;
        variable.name = self.name("a name")?;
        if self.eat("<")? {
            let count = self.number()?;
            if count > limits::REGISTERS {
                let message = format!(
                    "{count} registers are more than the limit of {}",
                    limits::REGISTERS
                );
                return Err(self.error(start, message));
            }
            variable.count = Some(count);
            self.expect(">")?;
        }
        // An open extent counts as 1, so that the size of every row is within the limit too.
        let mut size = u64::from(variable.element_size());
        while self.eat("[")? {
            let extent = if self.at("]") {
                0
            } else {
                self.integer()? as u64
            };
            self.expect("]")?;
            variable.dimensions.push(extent);
            size = size.saturating_mul(extent.max(1));
            if variable.dimensions.len() > limits::NESTING {
                let message = format!(
                    "an array has more than the limit of {} dimensions",
                    limits::NESTING
                );
                return Err(self.error(start, message));
            }
        }
        if size > limits::VARIABLE_BYTES {
            let (name, limit) = (excerpt(&variable.name), limits::VARIABLE_BYTES >> 30);
            return Err(self.error(
                start,
                format!("{name} is larger than the limit of {limit} GiB"),
            ));
        }
        Ok(variable)
    }
}
