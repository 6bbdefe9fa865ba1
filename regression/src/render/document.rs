//! Sentences and tables, laid out for a terminal or as Markdown. All text is escaped here.

use rocpd_convert::screen::{markdown, printable};
use tabled::builder::Builder;
use tabled::settings::object::Columns;
use tabled::settings::{Alignment, Padding, Style};

pub struct Document {
    pub headline: String,
    /// Sentences that belong to the headline.
    pub lead: Vec<String>,
    /// Those without rows are left out.
    pub tables: Vec<Table>,
    pub notes: Vec<String>,
}

#[derive(Clone, Copy)]
pub enum Column<'a> {
    Left(&'a str),
    Right(&'a str),
}

pub struct Table {
    /// The header, then the rest.
    rows: Vec<Vec<String>>,
    is_right: Vec<bool>,
    left_out: usize,
}

impl Table {
    /// Shows the first `most` of `rows`, and says how many more there are.
    pub fn new(columns: &[Column<'_>], most: usize, rows: impl IntoIterator<Item = Vec<String>>) -> Self {
        let header =
            columns.iter().map(|&(Column::Left(name) | Column::Right(name))| name.to_owned()).collect();
        let mut rest = rows.into_iter();
        Self {
            rows: std::iter::once(header).chain(rest.by_ref().take(most)).collect(),
            is_right: columns.iter().map(|column| matches!(column, Column::Right(_))).collect(),
            left_out: rest.count(),
        }
    }

    fn more(&self) -> Option<String> {
        (self.left_out > 0).then(|| format!("… and {} more", self.left_out))
    }

    fn console(&self) -> Vec<String> {
        let cells = self.rows.iter().map(|row| row.iter().map(|cell| printable(cell).into_owned()));
        let mut table = cells.collect::<Builder>().build();
        table.with(Style::blank()).with(Padding::new(0, 1, 0, 0));
        for (place, _) in self.is_right.iter().enumerate().filter(|(_, is_right)| **is_right) {
            table.modify(Columns::one(place), Alignment::right());
        }
        table.to_string().lines().map(|line| line.trim_end().to_owned()).chain(self.more()).collect()
    }

    fn markdown(&self) -> Vec<String> {
        let line = |row: &Vec<String>| {
            format!("| {} |", row.iter().map(|cell| markdown(cell)).collect::<Vec<_>>().join(" | "))
        };
        let rule: String =
            self.is_right.iter().map(|&is_right| if is_right { "|---:" } else { "|:---" }).collect();
        let mut lines: Vec<String> = self.rows.iter().map(line).collect();
        lines.insert(1, rule + "|");
        lines.extend(self.more().map(|more| format!("\n{more}")));
        lines
    }
}

impl Document {
    pub fn console(&self) -> String {
        let lines =
            |texts: &[String]| texts.iter().map(|text| printable(text).into_owned()).collect::<Vec<_>>();
        let top = [lines(std::slice::from_ref(&self.headline)), lines(&self.lead)].concat();
        join([top].into_iter().chain(self.filled().map(Table::console)).chain([lines(&self.notes)]))
    }

    pub fn markdown(&self) -> String {
        let bullets = |texts: &[String]| texts.iter().map(|text| format!("- {}", markdown(text))).collect();
        let top = [vec![format!("### {}", markdown(&self.headline))], bullets(&self.lead)];
        join(top.into_iter().chain(self.filled().map(Table::markdown)).chain([bullets(&self.notes)]))
    }

    fn filled(&self) -> impl Iterator<Item = &Table> {
        self.tables.iter().filter(|table| table.rows.len() > 1)
    }
}

fn join(blocks: impl Iterator<Item = Vec<String>>) -> String {
    let blocks: Vec<String> =
        blocks.filter(|lines| !lines.is_empty()).map(|lines| lines.join("\n")).collect();
    blocks.join("\n\n") + "\n"
}
