//! Results as text: for a terminal, a pull request, a script or a CI system.

mod check;
mod comparison;
mod document;
mod explanation;
mod junit;
mod retuned;
mod runs;
mod words;

pub use runs::runs_table;
use serde::Serialize;

use self::document::Document;
use self::junit::Case;

/// A way to write a result.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// About one screen, with short names and human units.
    #[default]
    Console,
    /// The same as Markdown, sized for a comment on a pull request.
    Markdown,
    /// Everything, with whole names and exact nanoseconds.
    Json,
    /// JUnit XML, with a test case for each gated measure.
    Junit,
}

/// A result that can be written out.
pub trait Render {
    /// The conclusion, in one line.
    fn headline(&self) -> String;

    /// The whole result. It ends with a line break.
    fn render(&self, format: Format) -> String;
}

/// What a result provides for the formats to share.
trait Content: Serialize {
    const SUITE: &str;

    fn document(&self) -> Document;

    fn cases(&self) -> Vec<Case>;

    fn write(&self, format: Format) -> String {
        match format {
            Format::Console => self.document().console(),
            Format::Markdown => self.document().markdown(),
            Format::Json => serde_json::to_string_pretty(self).expect("results are plain data") + "\n",
            Format::Junit => junit::write(Self::SUITE, &self.cases(), &self.document().console()),
        }
    }
}
