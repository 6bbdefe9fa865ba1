//! Computes expressions for a set of rows, a column at a time.

use std::sync::Arc;

use arrow_array::Int64Array;
use rocpd_schema::views::{Expr, Link};
use rocpd_schema::{Kind, Table, Value};

use super::foresight::Foresight;
use super::group::Groups;
use super::lookup::{Distinct, KeyIndexes};
use super::operators;
use crate::column::Column;
use crate::storage::{Pages, RowSet, Rows};
use crate::trace::Part;
use crate::{Error, Monitor, Result, Trace};

/// What the tasks of one scan of one recording share.
pub struct Reading {
    pub part: Arc<Part>,
    pub monitor: Monitor,
    pub groups: Option<Groups>,
    foresight: Arc<Foresight>,
    indexes: KeyIndexes,
}

impl Reading {
    pub fn new(part: Arc<Part>, trace: &Trace) -> Self {
        let (monitor, foresight) = (trace.monitor().clone(), Arc::clone(&trace.foresight));
        Self { part, monitor, foresight, groups: None, indexes: KeyIndexes::default() }
    }
}

/// Expressions over one table, arranged so that each table is read once for all of them.
pub struct Evaluator {
    table: &'static Table,
    outputs: Vec<Expr>,
    columns: Vec<&'static str>,
    /// Each link, after those that its key depends on, with all that is wanted of the linked row.
    links: Vec<(Link, Evaluator)>,
}

impl Evaluator {
    pub fn new(table: &'static Table, outputs: Vec<Expr>) -> Self {
        fn gather(expr: &Expr, columns: &mut Vec<&'static str>, links: &mut Vec<(Link, Vec<Expr>)>) {
            if !matches!(expr, Expr::Aggregate(..)) {
                expr.operands().into_iter().for_each(|operand| gather(operand, columns, links));
            }
            match expr {
                Expr::Column(name) if !columns.contains(name) => columns.push(name),
                Expr::Lookup(link, value) => match links.iter_mut().find(|(known, _)| known == &**link) {
                    Some((_, values)) if values.contains(value) => {}
                    Some((_, values)) => values.push(Expr::clone(value)),
                    None => links.push((Link::clone(link), vec![Expr::clone(value)])),
                },
                _ => {}
            }
        }
        let (mut columns, mut links) = (Vec::new(), Vec::new());
        outputs.iter().for_each(|expr| gather(expr, &mut columns, &mut links));
        let links =
            links.into_iter().map(|(link, values)| (link.clone(), Self::new(link.table, values))).collect();
        Self { table, outputs, columns, links }
    }

    pub fn is_empty(&self) -> bool {
        self.outputs.is_empty()
    }

    /// The columns by which it finds rows of `table`.
    pub fn keys_into(&self, table: &Table) -> Vec<&'static str> {
        let own = self.links.iter().filter(|(link, _)| link.table == table).map(|(link, _)| link.column);
        own.chain(self.links.iter().flat_map(|(_, target)| target.keys_into(table))).collect()
    }

    /// One column for each expression.
    pub fn evaluate(&self, reading: &Reading, rows: &RowSet) -> Result<Rows> {
        reading.monitor.check()?;
        if let (RowSet::Leaves(leaves), [only]) = (rows, &self.outputs[..])
            && let Some(kept) = reading.foresight.take(&reading.part, self.table, leaves, only)
        {
            return Ok(kept);
        }
        reading.part.input.with_pages(|pages| self.evaluate_in(reading, pages, rows))
    }

    fn evaluate_in(&self, reading: &Reading, pages: &Pages<'_>, rows: &RowSet) -> Result<Rows> {
        let part = &reading.part;
        let stored = part
            .table(self.table)?
            .base
            .read(pages, rows, &self.columns)
            .map_err(|problem| part.input.blame(problem))?;
        let mut frame = Frame { evaluator: self, reading, stored, linked: Vec::new() };
        for (link, target) in &self.links {
            let rowids = reading.indexes.rowids(reading, link, frame.compute(&link.key)?.integers())?;
            let distinct = Distinct::of(&rowids);
            frame.linked.push(distinct.spread(target.evaluate_in(reading, pages, &distinct.rows())?.columns));
        }
        let columns = self.outputs.iter().map(|expr| frame.compute(expr)).collect::<Result<_>>()?;
        Ok(Rows { ids: frame.stored.ids, columns })
    }
}

/// The stored and the looked-up columns of some rows.
struct Frame<'a> {
    evaluator: &'a Evaluator,
    reading: &'a Reading,
    stored: Rows,
    linked: Vec<Vec<Column>>,
}

impl Frame<'_> {
    fn compute(&self, expr: &Expr) -> Result<Column> {
        let rows = self.stored.ids.len();
        let unplanned = || Error::UnknownColumn {
            name: format!("{expr:?}"),
            expected: "computable column",
            near: Vec::new(),
        };
        let test = |text: &Expr, passes: &dyn Fn(&str) -> bool| {
            self.compute(text)?
                .map_text(Kind::Integer, |text, out| out.push_integer(text.is_some_and(passes).into()))
        };
        match expr {
            Expr::Column(name) => {
                let place =
                    self.evaluator.columns.iter().position(|known| known == name).ok_or_else(unplanned)?;
                Ok(self.stored.columns[place].clone())
            }
            Expr::Lookup(link, value) => {
                let mut links = self.evaluator.links.iter().zip(&self.linked);
                let ((_, target), columns) =
                    links.find(|((known, _), _)| known == &**link).ok_or_else(unplanned)?;
                let place =
                    target.outputs.iter().position(|known| known == &**value).ok_or_else(unplanned)?;
                Ok(columns[place].clone())
            }
            Expr::Integer(number) => Ok(Column::Integer(Int64Array::from_value(*number, rows))),
            Expr::Text(text) => Column::constant(Kind::Text, Value::Text(text), rows),
            Expr::Null(kind) => Column::constant(*kind, Value::Null, rows),
            Expr::Json(text, path, kind) => operators::json_member(&self.compute(text)?, path, *kind),
            Expr::Binary(operator, left, right) => {
                operators::binary(*operator, self.compute(left)?, self.compute(right)?)?.ok_or_else(unplanned)
            }
            Expr::StartsWith(text, prefix) => test(text, &|text| text.starts_with(prefix)),
            Expr::Is(text, constant) => test(text, &|text| text == *constant),
            Expr::IsNull(value) => Ok(operators::is_null(&self.compute(value)?)),
            Expr::Not(value) => Ok(operators::not(&self.compute(value)?)),
            Expr::If(condition, then, otherwise) => operators::choose(
                &operators::truth(&self.compute(condition)?),
                self.compute(then)?,
                self.compute(otherwise)?,
            ),
            Expr::Aggregate(..) => self
                .reading
                .groups
                .as_ref()
                .and_then(|groups| groups.totals(expr, &self.stored.ids))
                .ok_or_else(unplanned),
            _ => Err(unplanned()),
        }
    }
}
