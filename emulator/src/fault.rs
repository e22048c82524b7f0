//! A finding while it is put together.

use std::sync::Arc;

use crate::program::Listing;
use crate::{Error, Finding, FindingKind, report};

/// How a step of a launch ends. The error is boxed to keep the good case to one word.
pub(crate) type Outcome<T = ()> = Result<T, Box<Error>>;

pub(crate) struct Fault {
    pub kind: FindingKind,
    pub summary: String,
    /// The instructions involved, the one that is at fault first.
    pub sides: Vec<Side>,
    pub notes: Vec<String>,
    pub help: Option<&'static str>,
}

pub(crate) struct Side {
    pub listing: Arc<Listing>,
    pub pc: u32,
    pub label: String,
}

impl Fault {
    pub fn new(kind: FindingKind, summary: impl Into<String>) -> Self {
        Self {
            kind,
            summary: summary.into(),
            sides: Vec::new(),
            notes: Vec::new(),
            help: None,
        }
    }

    pub fn at(mut self, listing: &Arc<Listing>, pc: u32, label: impl Into<String>) -> Self {
        self.sides.push(Side {
            listing: listing.clone(),
            pc,
            label: label.into(),
        });
        self
    }

    pub fn note(mut self, note: impl Into<String>) -> Self {
        self.notes.push(note.into());
        self
    }

    pub fn help(self, help: &'static str) -> Self {
        Self {
            help: Some(help),
            ..self
        }
    }

    pub fn into_error(self) -> Error {
        let report = report::render(&self);
        Error::Finding(Box::new(Finding {
            kind: self.kind,
            summary: self.summary,
            report,
        }))
    }
}

impl From<Fault> for Box<Error> {
    #[cold]
    fn from(fault: Fault) -> Self {
        Box::new(fault.into_error())
    }
}
