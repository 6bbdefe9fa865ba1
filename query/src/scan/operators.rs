//! The operations of the view language, on whole columns.

use arrow_array::{Array, Int64Array};
use arrow_buffer::{BooleanBuffer, NullBuffer};
use rocpd_schema::views::Operator;
use rocpd_schema::{Kind, Value};
use serde_json::Value as Json;

use crate::Result;
use crate::column::{Column, ColumnBuilder};

/// `None` for an operator that this crate is too old to know.
pub fn binary(operator: Operator, left: Column, right: Column) -> Result<Option<Column>> {
    let rows = left.len();
    Ok(Some(match operator {
        Operator::Subtract => arithmetic(&left, &right, i64::wrapping_sub),
        Operator::Multiply => arithmetic(&left, &right, i64::wrapping_mul),
        Operator::Divide => {
            let quotient = |row| match (left.get(row), right.get(row)) {
                (Value::Real(dividend), Value::Real(divisor)) if divisor != 0.0 => {
                    Value::Real(dividend / divisor)
                }
                _ => Value::Null,
            };
            Column::collect(Kind::Real, (0..rows).map(quotient))?
        }
        Operator::Coalesce => choose(&present(&left), left, right)?,
        Operator::And => flags(&(&truth(&left) & &truth(&right))),
        Operator::Or => flags(&(&truth(&left) | &truth(&right))),
        _ => return Ok(None),
    }))
}

fn arithmetic(left: &Column, right: &Column, apply: impl Fn(i64, i64) -> i64) -> Column {
    let (left, right) = (left.integers(), right.integers());
    let values = left.values().iter().zip(right.values()).map(|(&left, &right)| apply(left, right));
    Column::Integer(Int64Array::new(values.collect(), NullBuffer::union(left.nulls(), right.nulls())))
}

/// Where a value is neither 0 nor NULL.
pub fn truth(column: &Column) -> BooleanBuffer {
    let numbers = column.integers();
    let values = numbers.values();
    &BooleanBuffer::collect_bool(values.len(), |row| values[row] != 0) & &present(column)
}

fn present(column: &Column) -> BooleanBuffer {
    column.nulls().map_or_else(|| BooleanBuffer::new_set(column.len()), |nulls| nulls.inner().clone())
}

fn flags(set: &BooleanBuffer) -> Column {
    let mut flags = vec![0; set.len()];
    set.set_indices().for_each(|row| flags[row] = 1);
    Column::Integer(flags.into())
}

pub fn is_null(column: &Column) -> Column {
    flags(&!&present(column))
}

pub fn not(column: &Column) -> Column {
    flags(&!&truth(column))
}

pub fn choose(condition: &BooleanBuffer, then: Column, otherwise: Column) -> Result<Column> {
    match condition.count_set_bits() {
        count if count == condition.len() => Ok(then),
        0 => Ok(otherwise),
        _ => match (&then, &otherwise) {
            (Column::Text(..), Column::Text(..)) => then.mix_text(&otherwise, condition),
            _ => {
                let values = condition
                    .iter()
                    .enumerate()
                    .map(|(row, set)| if set { then.get(row) } else { otherwise.get(row) });
                Column::collect(then.kind(), values)
            }
        },
    }
}

/// As SQLite's `json_extract`, but text that is not JSON gives NULL.
pub fn json_member(column: &Column, path: &str, kind: Kind) -> Result<Column> {
    let first_key = path.split('.').next().unwrap_or(path);
    column.map_text(kind, |text, out| {
        let document = text.filter(|text| text.contains(first_key)).and_then(parse_leniently);
        push_json(
            document
                .as_ref()
                .and_then(|document| path.split('.').try_fold(document, |node, key| node.get(key))),
            out,
        );
    })
}

/// Writers that build JSON by hand leave a marker's line breaks and tabs unescaped.
fn parse_leniently(text: &str) -> Option<Json> {
    serde_json::from_str(text).ok().or_else(|| {
        let escape = |c: char| if c < ' ' { format!("\\u{:04x}", u32::from(c)) } else { c.to_string() };
        serde_json::from_str(&text.chars().map(escape).collect::<String>()).ok()
    })
}

fn push_json(value: Option<&Json>, out: &mut ColumnBuilder) {
    match value {
        None | Some(Json::Null) => out.push_null(),
        Some(Json::Bool(flag)) => out.push_integer(i64::from(*flag)),
        Some(Json::Number(number)) => {
            match (number.as_i64().or(number.as_u64().map(u64::cast_signed)), number.as_f64()) {
                (Some(integer), _) => out.push_integer(integer),
                (None, real) => out.push(real.map_or(Value::Null, Value::Real)),
            }
        }
        Some(Json::String(text)) => out.push_text(text.as_bytes()),
        Some(nested) => out.push_text(nested.to_string().as_bytes()),
    }
}
