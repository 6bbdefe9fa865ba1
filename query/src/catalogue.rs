//! Which tables a trace has, and what their columns are.

use std::sync::Arc;

use arrow_schema::{Schema, SchemaRef};
use rocpd_schema::Kind;
use rocpd_schema::views::{self, Body, Source, View};

use crate::error::near_names;
use crate::kernel_counters::KernelCounters;
use crate::{Batches, Error, Parameters, Result, Session, Trace, field};

/// A table that is computed, not stored. Added to a trace, it can be scanned and queried like a view.
pub trait DerivedTable: Send + Sync {
    /// The name that SQL uses.
    fn name(&self) -> &str;
    /// What one row is.
    fn description(&self) -> &str;
    /// Its columns, made with [`field`]. It is asked for far more often than the rows.
    fn schema(&self) -> Result<SchemaRef>;
    /// Its rows, the same and in the same order each time.
    fn batches(&self) -> Result<Batches>;
}

/// The name of a table, and what it holds.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TableInfo {
    /// The name that SQL uses.
    pub name: String,
    /// What one row is.
    pub description: String,
    /// Whether files store it as it is, like `rocpd_region`.
    pub is_base: bool,
}

/// A table, found by name.
#[derive(Clone)]
pub(crate) enum Found {
    Rows(&'static [Source]),
    Derived(Arc<dyn DerivedTable>),
}

#[derive(Clone, Debug)]
pub(crate) struct ColumnInfo {
    pub name: String,
    pub kind: Kind,
    pub hidden: bool,
}

impl Found {
    pub fn columns(&self) -> Result<Vec<ColumnInfo>> {
        Ok(match self {
            Self::Rows(sources) => (sources.iter().take(1))
                .flat_map(|source| {
                    source.columns.iter().map(|column| (column, column.expr.kind(source.table)))
                })
                .map(|(column, kind)| ColumnInfo {
                    name: column.name.to_owned(),
                    kind,
                    hidden: column.hidden,
                })
                .collect(),
            Self::Derived(table) => (table.schema()?.fields().iter())
                .map(|field| (field.name().clone(), crate::batch::kind_of(field.data_type())))
                .map(|(name, kind)| ColumnInfo { name, kind: kind.unwrap_or(Kind::Text), hidden: false })
                .collect(),
        })
    }
}

impl Trace {
    /// Every view, derived table and base table.
    pub fn tables(&self) -> Vec<TableInfo> {
        let info = |name: &str, description: &str, is_base| TableInfo {
            name: name.to_owned(),
            description: description.to_owned(),
            is_base,
        };
        let views = views::all().iter().map(|view| info(view.name, view.description, false));
        let derived =
            self.derived_tables().into_iter().map(|table| info(table.name(), table.description(), false));
        let base = views::base_tables().iter().map(|view| info(view.name, view.description, true));
        views.chain(derived).chain(base).collect()
    }

    /// The columns of `table` that `SELECT *` leaves out, but that can be asked for by name.
    pub fn hidden_columns(&self, table: &str) -> Result<Vec<String>> {
        Ok(self
            .find(table)?
            .columns()?
            .into_iter()
            .filter(|column| column.hidden)
            .map(|column| column.name)
            .collect())
    }

    fn derived_tables(&self) -> Vec<Arc<dyn DerivedTable>> {
        let counters: Arc<dyn DerivedTable> = Arc::new(KernelCounters::new(self.clone()));
        std::iter::once(counters).chain(self.derived.iter().cloned()).collect()
    }

    pub(crate) fn find(&self, name: &str) -> Result<Found> {
        if let Some(view) = views::all().iter().chain(views::base_tables()).find(|view| view.name == name) {
            return Ok(match &view.body {
                Body::Rows(sources) => Found::Rows(sources),
                _ => Found::Derived(Arc::new(QueryView { trace: self.clone(), view })),
            });
        }
        self.derived_tables().into_iter().find(|table| table.name() == name).map(Found::Derived).ok_or_else(
            || {
                let near = near_names(name, self.tables().iter().map(|table| table.name.as_str()));
                Error::UnknownTable { name: name.to_owned(), near }
            },
        )
    }
}

/// A view that is declared in SQL, so that a scan of it is a query.
struct QueryView {
    trace: Trace,
    view: &'static View,
}

impl DerivedTable for QueryView {
    fn name(&self) -> &str {
        self.view.name
    }

    fn description(&self) -> &str {
        self.view.description
    }

    fn schema(&self) -> Result<SchemaRef> {
        let columns = if let Body::Query { columns, .. } = self.view.body { columns } else { &[] };
        Ok(Arc::new(Schema::new(columns.iter().map(|&(name, kind)| field(name, kind)).collect::<Vec<_>>())))
    }

    fn batches(&self) -> Result<Batches> {
        let mut builder = crate::BatchBuilder::new(self.schema()?);
        Session::new(&self.trace)?.query(&self.view.sql(&|_, _| true), Parameters::None, |batch| {
            let cells = crate::Cells::of_batch(&batch)?;
            (0..batch.num_rows()).for_each(|row| builder.push(cells.iter().map(|column| column.get(row))));
            Ok::<_, Error>(())
        })?;
        Ok(Box::new(std::iter::once(builder.finish())))
    }
}
