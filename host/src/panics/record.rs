//! A kernel's panic, as the host reports it.

use std::fmt;

use olivine_device::__private::Record;

use crate::Dim3;

/// Why and where a kernel panicked. Get it from an error with [`Error::detail`](crate::Error::detail).
///
/// If several threads of a launch panic, this is the first.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct KernelPanic {
    /// The kernel's name.
    pub kernel: String,
    /// The message. A value that is not a number, `bool`, `char` or string shows as its type.
    pub message: String,
    /// The source file. It is empty for an abort that has no place in the source.
    pub file: String,
    /// The line, from 1.
    pub line: u32,
    /// The column, from 1.
    pub column: u32,
    /// The block's coordinates in the grid.
    pub block: Dim3,
    /// The thread's coordinates in its block.
    pub thread: Dim3,
}

impl KernelPanic {
    /// A kernel with a wild pointer can write anything to the record, so nothing in it is trusted.
    pub(super) fn decode(kernel: &str, record: &Record) -> Self {
        let text = &record.text[..record.text.len().min(record.text_len as usize)];
        let mut texts = text
            .split(|&byte| byte == Record::END)
            .map(String::from_utf8_lossy);
        let file = texts.next().unwrap_or_default().into_owned();
        let pattern = texts.next().unwrap_or_default();
        let mut message = super::message::format(&pattern, &record.operands, texts);
        if text.len() == Record::TEXT {
            message.push('…');
        }
        Self {
            kernel: kernel.into(),
            message,
            file,
            line: record.place.line,
            column: record.place.column,
            block: record.place.block.into(),
            thread: record.place.thread.into(),
        }
    }
}

impl fmt::Display for KernelPanic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "kernel `{}` panicked", self.kernel)?;
        if !self.file.is_empty() {
            write!(f, " at {}:{}:{}", self.file, self.line, self.column)?;
        }
        let point = |Dim3 { x, y, z }| format!("({x}, {y}, {z})");
        let (block, thread) = (point(self.block), point(self.thread));
        write!(f, ", in block {block}, thread {thread}: {}", self.message)
    }
}

impl std::error::Error for KernelPanic {}
