//! A report for the terminal.

use std::fmt;

use super::Report;
use super::tables::Table;

/// Keeps text from a saved report from steering the terminal.
pub(super) fn printable(text: &str) -> String {
    text.replace(char::is_control, "\u{fffd}")
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let header: Vec<_> = self
            .columns
            .iter()
            .map(|column| column.title.clone())
            .collect();
        let lines = || [&header].into_iter().chain(&self.rows);
        let widths: Vec<_> = (0..header.len())
            .map(|index| {
                lines()
                    .map(|line| line[index].chars().count())
                    .max()
                    .unwrap_or(0)
            })
            .collect();
        for line in lines() {
            let mut text = String::new();
            for ((cell, column), width) in line.iter().zip(&self.columns).zip(&widths) {
                let padding = " ".repeat(width - cell.chars().count());
                let (left, right) = if column.numeric {
                    (&padding, cell)
                } else {
                    (cell, &padding)
                };
                text.extend(["  ", left, right]);
            }
            writeln!(f, "{}", printable(text.trim_end()))?;
        }
        Ok(())
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", printable(&self.headline()))?;
        for notice in self.notices() {
            writeln!(f, "{notice}")?;
        }
        for section in self.sections() {
            write!(f, "\n{}\n{}", section.title, section.table)?;
            for note in &section.notes {
                writeln!(f, "{}", printable(note))?;
            }
        }
        let mut closing: Vec<_> = self.footnote().map(String::from).into_iter().collect();
        closing.extend(
            self.warnings
                .iter()
                .map(|warning| format!("warning: {warning}")),
        );
        closing.extend(self.faults().iter().map(|fault| format!("fault: {fault}")));
        if !closing.is_empty() {
            writeln!(f)?;
        }
        closing
            .iter()
            .try_for_each(|line| writeln!(f, "{}", printable(line)))
    }
}
