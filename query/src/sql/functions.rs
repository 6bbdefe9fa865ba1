//! The SQL functions that rocpd adds to SQLite's.

use std::cell::RefCell;
use std::sync::Arc;

use regex::Regex;
use rusqlite::functions::{Context, FunctionFlags};
use rusqlite::types::ValueRef;
use rusqlite::{Connection, Result};
use rustc_hash::FxHashMap;

use super::statistics::{Deviation, Percentile};

pub const NAMES: [&str; 6] = ["demangle", "short_name", "median", "percentile", "stddev", "regexp"];

type Unary = fn(f64) -> f64;
type Binary = fn(f64, f64) -> f64;

/// The mathematics that most builds of SQLite have, the one in Python included, and the bundled one lacks.
const UNARY: [(&str, Unary); 15] = [
    ("sqrt", f64::sqrt),
    ("exp", f64::exp),
    ("ln", f64::ln),
    ("log", f64::log10),
    ("log10", f64::log10),
    ("log2", f64::log2),
    ("sin", f64::sin),
    ("cos", f64::cos),
    ("tan", f64::tan),
    ("asin", f64::asin),
    ("acos", f64::acos),
    ("atan", f64::atan),
    ("tanh", f64::tanh),
    ("degrees", f64::to_degrees),
    ("radians", f64::to_radians),
];
const ROUNDING: [(&str, Unary); 4] =
    [("floor", f64::floor), ("ceil", f64::ceil), ("ceiling", f64::ceil), ("trunc", f64::trunc)];
const BINARY: [(&str, Binary); 5] = [
    ("pow", f64::powf),
    ("power", f64::powf),
    ("atan2", f64::atan2),
    ("mod", |x, y| x % y),
    ("log", |base, x| x.log(base)),
];

pub fn register(db: &Connection) -> Result<()> {
    let pure =
        FunctionFlags::SQLITE_UTF8 | FunctionFlags::SQLITE_DETERMINISTIC | FunctionFlags::SQLITE_INNOCUOUS;
    db.create_scalar_function("demangle", 1, pure, memoised(|name| crate::demangle(name).into_owned()))?;
    db.create_scalar_function("short_name", 1, pure, memoised(crate::short_name))?;
    db.create_scalar_function("regexp", 2, pure, |call| {
        if call.get_raw(0) == ValueRef::Null {
            return Ok(None);
        }
        let pattern = call.get_or_create_aux(0, |pattern| Regex::new(&text(pattern).unwrap_or_default()))?;
        Ok(text(call.get_raw(1)).map(|text| pattern.is_match(&text)))
    })?;
    db.create_window_function("median", 1, pure, Percentile)?;
    db.create_window_function("percentile", 2, pure, Percentile)?;
    db.create_window_function("stddev", 1, pure, Deviation)?;

    db.create_scalar_function("pi", 0, pure, |_| Ok(std::f64::consts::PI))?;
    for (name, apply) in UNARY {
        db.create_scalar_function(name, 1, pure, move |call| Ok(number(call.get_raw(0)).map(apply)))?;
    }
    for (name, apply) in ROUNDING {
        db.create_scalar_function(name, 1, pure, move |call| match call.get_raw(0) {
            ValueRef::Integer(whole) => Ok(rusqlite::types::Value::Integer(whole)),
            other => Ok(number(other).map(apply).into()),
        })?;
    }
    for (name, apply) in BINARY {
        db.create_scalar_function(name, 2, pure, move |call| {
            Ok(number(call.get_raw(0)).zip(number(call.get_raw(1))).map(|(x, y)| apply(x, y)))
        })?;
    }
    Ok(())
}

fn text(value: ValueRef<'_>) -> Option<std::borrow::Cow<'_, str>> {
    match value {
        ValueRef::Null => None,
        ValueRef::Integer(number) => Some(number.to_string().into()),
        ValueRef::Real(number) => Some(format!("{number:?}").into()),
        ValueRef::Text(bytes) | ValueRef::Blob(bytes) => Some(String::from_utf8_lossy(bytes)),
    }
}

pub fn number(value: ValueRef<'_>) -> Option<f64> {
    match value {
        ValueRef::Integer(number) => Some(number as f64),
        ValueRef::Real(number) => Some(number),
        other => text(other)?.trim().parse().ok(),
    }
}

/// A million dispatches share a few names, so each is worked out once.
fn memoised(compute: fn(&str) -> String) -> impl Fn(&mut Context<'_>) -> Result<Option<Arc<str>>> + Send {
    const MOST_REMEMBERED: usize = 1 << 16;
    let known = RefCell::new(FxHashMap::<String, Arc<str>>::default());
    move |call| {
        let Some(name) = text(call.get_raw(0)) else { return Ok(None) };
        let mut known = known.borrow_mut();
        if let Some(result) = known.get(&*name) {
            return Ok(Some(Arc::clone(result)));
        }
        if known.len() >= MOST_REMEMBERED {
            known.clear();
        }
        Ok(Some(Arc::clone(known.entry(name.to_string()).or_insert(compute(&name).into()))))
    }
}
