//! Turns a view's declaration into SQL that any SQLite from 3.25 on can run.

use super::{Aggregate, Expr, Link, Operator, Source};
use crate::sql::quote_text;
use crate::{Kind, Table, quote_identifier};

const BASE: &str = "base";

pub(super) fn select(source: &Source, exists: &dyn Fn(&Table, &str) -> bool) -> String {
    let mut renderer = Renderer { exists, joins: Vec::new() };
    let base = Row { table: source.table, alias: BASE };
    let grouped = !source.group_by.is_empty();
    let mut columns = Vec::new();
    for column in source.columns.iter().filter(|column| !column.hidden) {
        let value = match column.expr {
            // With one MIN in the select list, SQLite takes the plain columns from that row.
            Expr::Column("id") if grouped => format!("MIN({BASE}.id)"),
            _ => renderer.expr(&column.expr, base),
        };
        columns.push(format!("    {value} AS {}", quote_identifier(column.name)));
    }
    let mut clauses = Vec::new();
    if let Some(filter) = &source.filter {
        clauses.push(format!("WHERE {}", renderer.expr(filter, base)));
    }
    if grouped {
        let keys: Vec<String> = source.group_by.iter().map(|key| renderer.expr(key, base)).collect();
        clauses.push(format!("GROUP BY {BASE}.guid, {}", keys.join(", ")));
    }
    let head = format!("SELECT\n{}\nFROM {} AS {BASE}", columns.join(",\n"), source.table.name);
    let joins = renderer.joins.into_iter().map(|join| join.clause);
    std::iter::once(head).chain(joins).chain(clauses).collect::<Vec<_>>().join("\n")
}

#[derive(Clone, Copy)]
struct Row<'a> {
    table: &'a Table,
    alias: &'a str,
}

struct Join {
    from: String,
    link: Link,
    alias: String,
    clause: String,
}

struct Renderer<'a> {
    exists: &'a dyn Fn(&Table, &str) -> bool,
    joins: Vec<Join>,
}

impl Renderer<'_> {
    fn expr(&mut self, expr: &Expr, row: Row<'_>) -> String {
        match expr {
            Expr::Column(name) if (self.exists)(row.table, name) => {
                format!("{}.{}", row.alias, quote_identifier(name))
            }
            Expr::Column(_) | Expr::Null(_) => "NULL".to_owned(),
            Expr::Integer(number) => number.to_string(),
            Expr::Text(text) => quote_text(text),
            Expr::Lookup(link, value) => {
                let alias = self.join(link, row);
                self.expr(value, Row { table: link.table, alias: &alias })
            }
            Expr::Json(text, path, kind) => {
                let text = self.expr(text, row);
                let member = format!("json_extract({text}, '$.{path}')");
                let member = if *kind == Kind::Text { format!("CAST({member} AS TEXT)") } else { member };
                format!("CASE WHEN json_valid({text}) THEN {member} END")
            }
            Expr::Binary(operator, left, right) => {
                let (left, right) = (self.expr(left, row), self.expr(right, row));
                match operator {
                    Operator::Subtract => format!("({left} - {right})"),
                    Operator::Multiply => format!("({left} * {right})"),
                    Operator::Divide => format!("(1.0 * {left} / {right})"),
                    Operator::Coalesce => format!("COALESCE({left}, {right})"),
                    Operator::And => format!("COALESCE({left} AND {right}, 0)"),
                    Operator::Or => format!("COALESCE({left} OR {right}, 0)"),
                }
            }
            Expr::StartsWith(text, prefix) => {
                format!("(substr({}, 1, {}) IS {})", self.expr(text, row), prefix.len(), quote_text(prefix))
            }
            Expr::Is(value, text) => format!("({} IS {})", self.expr(value, row), quote_text(text)),
            Expr::IsNull(value) => format!("({} IS NULL)", self.expr(value, row)),
            Expr::Not(value) => format!("(NOT COALESCE({}, 0))", self.expr(value, row)),
            Expr::If(condition, then, otherwise) => {
                let [condition, then, otherwise] =
                    [condition, then, otherwise].map(|part| self.expr(part, row));
                format!("CASE WHEN {condition} THEN {then} ELSE {otherwise} END")
            }
            Expr::Aggregate(how, value) => {
                let value = self.expr(value, row);
                match how {
                    Aggregate::Sum => format!("SUM({value})"),
                    Aggregate::Count => format!("COUNT({value})"),
                    Aggregate::CountDistinct => format!("COUNT(DISTINCT {value})"),
                }
            }
        }
    }

    /// The alias of the row that `link` leads to, joining it on first use.
    fn join(&mut self, link: &Link, from: Row<'_>) -> String {
        if let Some(join) = self.joins.iter().find(|join| join.from == from.alias && join.link == *link) {
            return join.alias.clone();
        }
        let key = self.expr(&link.key, from);
        let (table, column) = (link.table.name, link.column);
        let noun = table.rsplit('_').next().unwrap_or(table);
        let alias = format!("{noun}{}", self.joins.len() + 1);
        let rows = match column {
            "id" => table.to_owned(),
            _ => format!("(SELECT *, MIN(id) FROM {table} GROUP BY guid, {column})"),
        };
        let clause =
            format!("LEFT JOIN {rows} AS {alias} ON {alias}.{column} = {key} AND {alias}.guid = {BASE}.guid");
        self.joins.push(Join {
            from: from.alias.to_owned(),
            link: link.clone(),
            alias: alias.clone(),
            clause,
        });
        alias
    }
}
