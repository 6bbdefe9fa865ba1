//! Gives the batches of a SQL result, whose types may differ, one schema.

use std::sync::Arc;

use arrow_array::{Array, RecordBatch, RecordBatchOptions};
use arrow_schema::{DataType, Schema, SchemaRef};
use rocpd_schema::Kind;

use crate::batch::kind_of;
use crate::column::Column;
use crate::{Cells, Result, field};

/// The narrowest types that hold every batch seen: integers, else reals, else text.
#[derive(Clone, Debug, Default)]
pub struct CommonSchema {
    columns: Vec<CommonColumn>,
}

#[derive(Clone, Debug)]
struct CommonColumn {
    name: String,
    /// The widest type of any value.
    seen: Option<Kind>,
    /// The type to give a column without values.
    declared: Option<Kind>,
}

impl CommonSchema {
    /// Widens the types to hold `batch`.
    pub fn include(&mut self, batch: &RecordBatch) {
        if self.columns.is_empty() {
            for field in batch.schema_ref().fields() {
                // Data frames refuse two columns of one name, so repeats are numbered as SQLite does it.
                let mut names = std::iter::once(field.name().clone())
                    .chain((1..).map(|n| format!("{}:{n}", field.name())));
                let name = names
                    .find(|name| self.columns.iter().all(|column| column.name != *name))
                    .unwrap_or_default();
                self.columns.push(CommonColumn { name, seen: None, declared: kind_of(field.data_type()) });
            }
        }
        for (column, array) in self.columns.iter_mut().zip(batch.columns()) {
            column.seen = column.seen.max(widest_kind(array));
        }
    }

    /// The schema so far.
    pub fn schema(&self) -> SchemaRef {
        let fields = self.columns.iter().map(|column| field(&column.name, column.kind()));
        Arc::new(Schema::new(fields.collect::<Vec<_>>()))
    }

    /// `batch`, converted to the schema so far.
    pub fn conform(&self, batch: &RecordBatch) -> Result<RecordBatch> {
        let convert = |(column, array): (&CommonColumn, &Arc<dyn Array>)| {
            if kind_of(array.data_type()) == Some(column.kind()) {
                return Ok(Arc::clone(array));
            }
            let cells = Cells::of(array)?;
            Column::collect(column.kind(), (0..array.len()).map(|row| cells.get(row)))?.into_array()
        };
        let arrays = self.columns.iter().zip(batch.columns()).map(convert).collect::<Result<_>>()?;
        let options = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
        Ok(RecordBatch::try_new_with_options(self.schema(), arrays, &options)?)
    }
}

impl CommonColumn {
    fn kind(&self) -> Kind {
        self.seen.or(self.declared).unwrap_or(Kind::Text)
    }
}

fn widest_kind(array: &dyn Array) -> Option<Kind> {
    match array.data_type() {
        DataType::Union(fields, _) => {
            let union = arrow_array::cast::AsArray::as_union(array);
            fields.iter().filter_map(|(id, _)| widest_kind(union.child(id))).max()
        }
        data_type => kind_of(data_type).filter(|_| array.null_count() < array.len()),
    }
}
