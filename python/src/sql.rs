//! SQL, with its result as an Arrow table or as rows of Python values.

use std::collections::{HashMap, VecDeque};
use std::sync::{Mutex, PoisonError};

use arrow_array::RecordBatch;
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyMapping, PyString, PyTuple};
use rocpd_query::{Cells, CommonSchema, Monitor, Parameters, Session, Value};

use crate::arrow::Table;
use crate::call::call;
use crate::error::{Failure, Result};
use crate::gather::Gather;
use crate::trace::Opened;

/// The statements of one connection take turns.
#[pyclass(frozen)]
pub struct Connection {
    session: Mutex<Session>,
    monitor: Monitor,
}

impl Connection {
    fn query(&self, sql: &str, arguments: &Arguments) -> Result<VecDeque<RecordBatch>> {
        let (values, pairs): (Vec<_>, Vec<_>);
        let parameters = match arguments {
            Arguments::Positional(all) => {
                values = all.iter().map(Argument::value).collect();
                Parameters::Positional(&values)
            }
            Arguments::Named(all) => {
                pairs = all.iter().map(|(name, argument)| (name.as_str(), argument.value())).collect();
                Parameters::Named(&pairs)
            }
        };
        let mut batches = VecDeque::new();
        self.session.lock().unwrap_or_else(PoisonError::into_inner).query(sql, parameters, |batch| {
            batches.push_back(batch);
            Ok::<_, Failure>(())
        })?;
        Ok(batches)
    }
}

#[pyfunction]
pub fn connect(py: Python<'_>, trace: &Opened) -> PyResult<Connection> {
    let session = call(py, trace.monitor(), || Ok(Session::new(trace)?))?;
    Ok(Connection { session: Mutex::new(session), monitor: trace.monitor().clone() })
}

#[pyfunction]
pub fn query_table(
    py: Python<'_>,
    connection: &Connection,
    sql: &str,
    arguments: Arguments,
) -> PyResult<Table> {
    call(py, &connection.monitor, || {
        let (batches, mut common) = (connection.query(sql, &arguments)?, CommonSchema::default());
        batches.iter().for_each(|batch| common.include(batch));
        let mut all = Gather::new(common.schema());
        for batch in batches {
            connection.monitor.check()?;
            all.add(&common.conform(&batch)?)?;
        }
        Ok(Table(all.finish()?))
    })
}

/// The rows of a result that Python has yet to fetch.
#[pyclass(frozen)]
pub struct Rows(Mutex<VecDeque<RecordBatch>>);

/// Also returns the names of the columns.
#[pyfunction]
pub fn query_rows(
    py: Python<'_>,
    connection: &Connection,
    sql: &str,
    arguments: Arguments,
) -> PyResult<(Rows, Vec<String>)> {
    let batches = call(py, &connection.monitor, || connection.query(sql, &arguments))?;
    let fields = batches.front().into_iter().flat_map(|batch| batch.schema_ref().fields());
    let columns = fields.map(|field| field.name().clone()).collect();
    Ok((Rows(Mutex::new(batches)), columns))
}

/// The next few thousand. Each value keeps the type that SQLite gave it.
#[pyfunction]
pub fn next_rows<'py>(py: Python<'py>, rows: &Rows) -> PyResult<Option<Vec<Bound<'py, PyTuple>>>> {
    let Some(batch) = rows.0.lock().unwrap_or_else(PoisonError::into_inner).pop_front() else {
        return Ok(None);
    };
    let cells = Cells::of_batch(&batch).map_err(Failure::from)?;
    let columns: Vec<_> =
        cells.iter().map(|cells| objects(py, cells, batch.num_rows())).collect::<PyResult<_>>()?;
    let row = |row: usize| PyTuple::new(py, columns.iter().map(|column| &column[row]));
    (0..batch.num_rows()).map(row).collect::<PyResult<_>>().map(Some)
}

fn objects<'py>(py: Python<'py>, cells: &Cells, rows: usize) -> PyResult<Vec<Bound<'py, PyAny>>> {
    if let Cells::Texts(texts) = cells {
        // Rows with equal text share one string.
        let strings: Vec<_> = texts.dictionary().map(|text| PyString::new(py, text)).collect();
        return (0..rows).map(|row| texts.key(row).map(|key| &strings[key]).into_bound_py_any(py)).collect();
    }
    let object = |row| match cells.get(row) {
        Value::Null => Ok(py.None().into_bound(py)),
        Value::Integer(number) => number.into_bound_py_any(py),
        Value::Real(number) => number.into_bound_py_any(py),
        Value::Text(text) => text.into_bound_py_any(py),
    };
    (0..rows).map(object).collect()
}

/// The values for a statement's placeholders.
pub enum Arguments {
    Positional(Vec<Argument>),
    Named(HashMap<String, Argument>),
}

impl<'py> FromPyObject<'_, 'py> for Arguments {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        match object.cast::<PyMapping>() {
            Ok(named) => {
                named.items()?.iter().map(|pair| pair.extract()).collect::<PyResult<_>>().map(Self::Named)
            }
            Err(_) => object.extract().map(Self::Positional),
        }
    }
}

pub enum Argument {
    Null,
    Integer(i64),
    Real(f64),
    Text(String),
}

impl<'py> FromPyObject<'_, 'py> for Argument {
    type Error = PyErr;

    /// Numbers are known by their protocols, so that those of numpy and pyarrow will do.
    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        if object.is_none() {
            Ok(Self::Null)
        } else if object.is_instance_of::<PyString>() {
            object.extract().map(Self::Text)
        } else if object.hasattr("__index__")? {
            object.extract().map(Self::Integer)
        } else if object.hasattr("__float__")? {
            object.extract().map(Self::Real)
        } else {
            let given = object.get_type().name()?;
            Err(PyTypeError::new_err(format!("a parameter is an int, a float, a str or None, not {given}")))
        }
    }
}

impl Argument {
    fn value(&self) -> Value<'_> {
        match self {
            Self::Null => Value::Null,
            Self::Integer(number) => Value::Integer(*number),
            Self::Real(number) => Value::Real(*number),
            Self::Text(text) => Value::Text(text),
        }
    }
}
