//! The views that users query, each declared once.
//!
//! A view is a base table plus lookups into other tables. From that one declaration come the SQL
//! that is stored in files ([`View::sql`]) and the scan that `rocpd-query` runs. A lookup that
//! finds nothing gives NULL; it never drops the row.

mod common;
mod counters;
mod expr;
mod framework;
mod gpu;
mod host;
mod info;
mod render;
mod totals;

use std::sync::LazyLock;

pub use expr::{Aggregate, Expr, Link, Operator};

use crate::{Kind, Table, records};

/// A named result that can be queried.
#[derive(Debug)]
#[non_exhaustive]
pub struct View {
    /// The name that SQL uses.
    pub name: &'static str,
    /// What one row is.
    pub description: &'static str,
    /// How its rows come about.
    pub body: Body,
}

/// How a view's rows come about.
#[derive(Debug)]
#[non_exhaustive]
pub enum Body {
    /// The rows of each source in turn. All sources have the same columns.
    Rows(Vec<Source>),
    /// A query over other views.
    Query {
        /// The `SELECT` statement.
        sql: String,
        /// The names and types of its columns.
        columns: &'static [(&'static str, Kind)],
    },
}

/// Rows that stem from one base table.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Source {
    /// The base table.
    pub table: &'static Table,
    /// Only rows for which this is true appear.
    pub filter: Option<Expr>,
    /// If not empty, rows that agree on these become one: the first, with [`Aggregate`]s over all.
    pub group_by: Vec<Expr>,
    /// A row's start and end, by which time windows select and exports sort.
    pub time: Option<(Expr, Expr)>,
    /// The columns.
    pub columns: Vec<ViewColumn>,
}

/// A column of a view.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ViewColumn {
    /// Its name.
    pub name: &'static str,
    /// Its value.
    pub expr: Expr,
    /// Whether it has to be asked for by name, so that `SELECT *` gives what it gives in AMD's tool.
    pub hidden: bool,
}

/// Every view, each after those that it is built on.
pub fn all() -> &'static [View] {
    static VIEWS: LazyLock<Vec<View>> = LazyLock::new(|| {
        [info::views(), host::views(), gpu::views(), counters::views(), framework::views(), totals::views()]
            .into_iter()
            .flatten()
            .collect()
    });
    &VIEWS
}

/// Every base table, presented as a view of itself.
pub fn base_tables() -> &'static [View] {
    static VIEWS: LazyLock<Vec<View>> = LazyLock::new(|| {
        let as_view = |table: &'static Table| {
            let names: Vec<&'static str> = table.columns.iter().map(|column| column.name).collect();
            View::rows(table.name, "a row of the base table", [Source::of(table).plain(&names)])
        };
        records::tables().map(as_view).collect()
    });
    &VIEWS
}

impl View {
    fn rows(name: &'static str, description: &'static str, sources: impl Into<Vec<Source>>) -> Self {
        Self { name, description, body: Body::Rows(sources.into()) }
    }

    /// The view as a `SELECT` over the `rocpd_*` views, without its hidden columns. A base column
    /// for which `exists` is false reads as NULL.
    pub fn sql(&self, exists: &dyn Fn(&Table, &str) -> bool) -> String {
        match &self.body {
            Body::Rows(sources) => {
                let selects: Vec<String> =
                    sources.iter().map(|source| render::select(source, exists)).collect();
                selects.join("\nUNION ALL\n")
            }
            Body::Query { sql, .. } => sql.clone(),
        }
    }
}

impl Source {
    fn of(table: &'static Table) -> Self {
        let time = table.time_columns().map(|(start, end)| (Expr::Column(start), Expr::Column(end)));
        Self { table, filter: None, group_by: Vec::new(), time, columns: Vec::new() }
    }

    fn filter(self, filter: Expr) -> Self {
        Self { filter: Some(filter), ..self }
    }

    fn timed_by(self, start: Expr, end: Expr) -> Self {
        Self { time: Some((start, end)), ..self }
    }

    fn column(mut self, name: &'static str, expr: Expr) -> Self {
        self.columns.push(ViewColumn { name, expr, hidden: false });
        self
    }

    fn hidden(mut self, name: &'static str, expr: Expr) -> Self {
        self.columns.push(ViewColumn { name, expr, hidden: true });
        self
    }

    fn columns(self, columns: impl IntoIterator<Item = (&'static str, Expr)>) -> Self {
        columns.into_iter().fold(self, |source, (name, expr)| source.column(name, expr))
    }

    /// Columns of the base table, under their own names.
    fn plain(self, names: &[&'static str]) -> Self {
        self.columns(names.iter().map(|&name| (name, Expr::Column(name))))
    }

    /// Columns of a linked row, under their own names.
    fn linked(self, link: &Link, names: &[&'static str]) -> Self {
        self.columns(names.iter().map(|&name| (name, link.column(name))))
    }
}
