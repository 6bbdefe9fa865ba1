//! Writes a screen of findings: wrapped lines, labelled facts, and times with their shares.

use std::borrow::Cow;
use std::fmt::{self, Write};
use std::num::NonZeroUsize;

use rocpd_convert::screen::printable;
use rocpd_query::ShortNames;

use super::output::{percent, time, width};

/// Shares under this many percent get no line of their own.
pub const LEAST_PERCENT: f64 = 0.5;
/// What a time and its share take up at the start of a line.
const FIGURES_WIDTH: usize = 19;

pub struct Screen {
    /// The time that shares are of. Whoever sets it says so on the screen.
    pub base_ns: i64,
    pub width: usize,
    /// How many entries the user wants in each list.
    pub top: Option<NonZeroUsize>,
    names: ShortNames,
    text: String,
}

impl Screen {
    pub fn new(names: ShortNames, base_ns: i64, top: Option<NonZeroUsize>) -> Self {
        Self { base_ns, width: width(), top, names, text: String::new() }
    }

    pub fn finish(self) -> String {
        self.text
    }

    /// The short name of a kernel.
    pub fn name(&self, kernel: &str) -> Cow<'_, str> {
        self.names.get(kernel)
    }

    pub fn share(&self, nanoseconds: i64) -> f64 {
        percent(nanoseconds, self.base_ns)
    }

    /// A time, and its share in brackets.
    pub fn with_share(&self, nanoseconds: i64) -> String {
        format!("{} ({:.1}%)", time(nanoseconds), self.share(nanoseconds))
    }

    /// As many of `items` as the user wants; or else, of the first `most`, one and those with a share worth a line.
    pub fn notable<T>(
        &self,
        items: impl Iterator<Item = T>,
        most: usize,
        duration: impl Fn(&T) -> i64,
    ) -> Vec<T> {
        let is_notable = |(place, item): &(usize, T)| {
            *place == 0 || self.top.is_some() || self.share(duration(item)) >= LEAST_PERCENT
        };
        let items = items.take(self.top.map_or(most, NonZeroUsize::get));
        items.enumerate().filter(is_notable).map(|(_, item)| item).collect()
    }

    pub fn blank(&mut self) -> fmt::Result {
        writeln!(self.text)
    }

    /// Writes `text` after `start`, going on under itself where it is too long.
    pub fn line(&mut self, start: &str, text: &str) -> fmt::Result {
        let (indent, text) = (start.chars().count(), printable(text));
        let mut column = indent;
        self.text.push_str(start);
        for (place, word) in text.split(' ').enumerate() {
            let length = word.chars().count();
            if place > 0 && column + 1 + length > self.width {
                write!(self.text, "\n{:indent$}", "")?;
                column = indent;
            } else if place > 0 {
                self.text.push(' ');
                column += 1;
            }
            self.text.push_str(word);
            column += length;
        }
        self.blank()
    }

    /// Begins a section, unless it would be empty.
    pub fn title(&mut self, has_lines: bool, title: &str) -> fmt::Result {
        if has_lines { self.blank().and_then(|()| self.line("", title)) } else { Ok(()) }
    }

    /// A label and a list, unless the list is empty.
    pub fn fact(&mut self, label: &str, parts: impl IntoIterator<Item = String>) -> fmt::Result {
        let parts: Vec<String> = parts.into_iter().collect();
        if parts.is_empty() { Ok(()) } else { self.line(&format!("{label:<10}"), &parts.join(", ")) }
    }

    /// A time, its share of the base, and what it is.
    pub fn figure(&mut self, nanoseconds: i64, text: &str) -> fmt::Result {
        self.line(&format!("{:>10} {:>5.1}%  ", time(nanoseconds), self.share(nanoseconds)), text)
    }

    /// A sum of times that overlap each other, and so is no share of anything.
    pub fn sum(&mut self, nanoseconds: i64, text: &str) -> fmt::Result {
        self.line(&format!("{:<FIGURES_WIDTH$}", format!("{:>10}", time(nanoseconds))), text)
    }

    /// More text for the figure above.
    pub fn remark(&mut self, text: &str) -> fmt::Result {
        self.line(&" ".repeat(FIGURES_WIDTH), text)
    }
}
