//! Cuts SQL into statements, and gives them their parameters.

use rocpd_schema::Value;
use rusqlite::Statement;

use super::{Session, plain_error};
use crate::{Error, Result};

/// The values for a statement's placeholders.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub enum Parameters<'a> {
    /// It has none.
    #[default]
    None,
    /// For `?` and `?1`.
    Positional(&'a [Value<'a>]),
    /// For `:name`, `@name` and `$name`, given without that first character.
    Named(&'a [(&'a str, Value<'a>)]),
}

/// Cuts at the semicolons that SQLite takes for the end of a statement, so not in strings or triggers.
pub fn split_statements(sql: &str) -> Vec<&str> {
    let (mut statements, mut start) = (Vec::new(), 0);
    for end in sql.match_indices(';').map(|(at, _)| at + 1) {
        if Session::is_complete(&sql[start..end]) {
            statements.push(&sql[start..end]);
            start = end;
        }
    }
    statements.push(&sql[start..]);
    // What is only comments and semicolons leaves a complete statement before it complete.
    statements.retain(|statement| {
        !Session::is_complete(&format!("SELECT 1; {}\n", statement.trim_end_matches(';')))
    });
    statements
}

pub fn bind(statement: &mut Statement<'_>, parameters: Parameters<'_>) -> Result<()> {
    let count = statement.parameter_count();
    let complain = |message| Error::Sql { message, near: Vec::new() };
    let values = match parameters {
        Parameters::None => Vec::new(),
        Parameters::Positional(values) => values.to_vec(),
        Parameters::Named(values) => (1..=count)
            .map(|index| statement.parameter_name(index).unwrap_or("?"))
            .map(|name| {
                let given = values.iter().find(|(given, _)| name.get(1..) == Some(given));
                given
                    .map(|&(_, value)| value)
                    .ok_or_else(|| complain(format!("no value was given for {name}")))
            })
            .collect::<Result<_>>()?,
    };
    if values.len() != count {
        return Err(complain(format!(
            "the statement has {count} parameters, and {} values were given",
            values.len()
        )));
    }
    (1..)
        .zip(values)
        .try_for_each(|(index, value): (usize, _)| statement.raw_bind_parameter(index, value))
        .map_err(plain_error)
}

#[cfg(test)]
mod tests {
    use super::split_statements;

    #[test]
    fn only_a_statements_own_semicolon_ends_it() {
        let script = "SELECT ';'; /* ; */ SELECT \"a;\" -- ;\n;; -- the end";
        assert_eq!(split_statements(script), ["SELECT ';';", " /* ; */ SELECT \"a;\" -- ;\n;"]);
        assert_eq!(split_statements("SELECT 1"), ["SELECT 1"]);
        assert!(split_statements(" ;\n").is_empty());
    }
}
