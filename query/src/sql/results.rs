//! Collects the rows of a statement into batches, keeping the type of every value.

use std::sync::Arc;

use arrow_array::{ArrayRef, NullArray, RecordBatch, RecordBatchOptions, UnionArray};
use arrow_schema::{Field, Schema, UnionFields};
use rocpd_schema::{Kind, Value};
use rusqlite::types::ValueRef;
use rusqlite::{Row, Statement};

use crate::column::{Column, ColumnBuilder};
use crate::{Result, field};

const BATCH_ROWS: usize = 8192;
const BATCH_TEXT_BYTES: usize = 64 << 20;
/// In the order of their type ids in a union.
const KINDS: [Kind; 3] = [Kind::Integer, Kind::Real, Kind::Text];

pub struct ResultBuilder {
    columns: Vec<ResultColumn>,
    rows: usize,
    text_bytes: usize,
}

struct ResultColumn {
    name: String,
    declared: Option<Kind>,
    /// For each row, its type and its place among the values of that type; `None` for NULL.
    places: Vec<Option<(Kind, u32)>>,
    values: [(ColumnBuilder, u32); 3],
}

impl ResultBuilder {
    pub fn new(statement: &Statement<'_>) -> Self {
        let column = |column: rusqlite::Column<'_>| ResultColumn {
            name: column.name().to_owned(),
            declared: KINDS.into_iter().find(|kind| column.decl_type() == Some(kind.sql_name())),
            places: Vec::new(),
            values: no_values(),
        };
        Self { columns: statement.columns().map(column).collect(), rows: 0, text_bytes: 0 }
    }

    pub fn push(&mut self, row: &Row<'_>) {
        for (index, column) in self.columns.iter_mut().enumerate() {
            match row.get_ref(index).unwrap_or(ValueRef::Null) {
                ValueRef::Null => column.places.push(None),
                ValueRef::Integer(number) => column.next(Kind::Integer).push_integer(number),
                ValueRef::Real(number) => column.next(Kind::Real).push_real(number),
                ValueRef::Text(text) => {
                    self.text_bytes += text.len();
                    column.next(Kind::Text).push_text(text);
                }
                ValueRef::Blob(bytes) => {
                    self.text_bytes += 2 * bytes.len();
                    let hex: String = bytes.iter().map(|byte| format!("{byte:02X}")).collect();
                    column.next(Kind::Text).push_text(hex.as_bytes());
                }
            }
        }
        self.rows += 1;
    }

    pub fn is_full(&self) -> bool {
        self.rows >= BATCH_ROWS || self.text_bytes >= BATCH_TEXT_BYTES
    }

    /// Takes the rows so far.
    pub fn finish(&mut self) -> Result<RecordBatch> {
        let arrays: Vec<ArrayRef> =
            self.columns.iter_mut().map(ResultColumn::finish).collect::<Result<_>>()?;
        let fields = self
            .columns
            .iter()
            .zip(&arrays)
            .map(|(column, array)| Field::new(&column.name, array.data_type().clone(), true));
        let schema = Arc::new(Schema::new(fields.collect::<Vec<_>>()));
        let options = RecordBatchOptions::new().with_row_count(Some(self.rows));
        (self.rows, self.text_bytes) = (0, 0);
        Ok(RecordBatch::try_new_with_options(schema, arrays, &options)?)
    }
}

fn no_values() -> [(ColumnBuilder, u32); 3] {
    KINDS.map(|kind| (ColumnBuilder::new(kind, 0), 0))
}

impl ResultColumn {
    #[inline]
    fn next(&mut self, kind: Kind) -> &mut ColumnBuilder {
        let (builder, count) = &mut self.values[kind as usize];
        self.places.push(Some((kind, *count)));
        *count += 1;
        builder
    }

    fn finish(&mut self) -> Result<ArrayRef> {
        let (places, mut values) =
            (std::mem::take(&mut self.places), std::mem::replace(&mut self.values, no_values()));
        let used: Vec<Kind> = KINDS.into_iter().filter(|&kind| values[kind as usize].1 > 0).collect();
        let Some(&first) = used.first() else {
            let typed = |kind| Column::constant(kind, Value::Null, places.len())?.into_array();
            return self
                .declared
                .map_or_else(|| Ok(Arc::new(NullArray::new(places.len())) as ArrayRef), typed);
        };
        // All NULLs point at one NULL, after the values of the first type.
        let null_place = (first, values[first as usize].1);
        values[first as usize].0.push_null();
        let (kinds, offsets): (Vec<i8>, Vec<u32>) = places
            .into_iter()
            .map(|place| place.unwrap_or(null_place))
            .map(|(kind, offset)| (kind as i8, offset))
            .unzip();
        let columns: Vec<Column> =
            values.into_iter().map(|(builder, _)| builder.finish()).collect::<Result<_>>()?;
        if used.len() == 1 {
            return columns[first as usize].take(&offsets).into_array();
        }
        let fields = UnionFields::try_new(0..3, KINDS.map(|kind| field(kind.sql_name(), kind)))?;
        let children = columns.into_iter().map(Column::into_array).collect::<Result<_>>()?;
        let offsets = offsets.into_iter().map(u32::cast_signed).collect();
        Ok(Arc::new(UnionArray::try_new(fields, kinds.into(), Some(offsets), children)?))
    }
}
