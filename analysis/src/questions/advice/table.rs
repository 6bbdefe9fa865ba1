//! The table `advice`.

use std::sync::Arc;

use super::Advice;
use crate::tables::{Column, Row, Rows};
use crate::{Analysis, Result};

impl Row for Advice {
    const TABLE: &'static str = "advice";
    const DESCRIPTION: &'static str = "something to change, with the time at stake; the most comes first";
    const COLUMNS: &'static [Column<Analysis, Self>] = &[
        Column::text("guid", |a, _| Some(a.guid())),
        Column::text("kind", |_, it| Some(it.kind.as_str())),
        Column::integer("at_stake_ns", |_, it| Some(it.at_stake_ns)),
        Column::text("finding", |_, it| Some(&it.finding)),
        Column::text("action", |_, it| Some(&it.action)),
        Column::text("subject", |_, it| Some(&it.subject)),
    ];

    fn all(analysis: &Arc<Analysis>) -> Result<Rows<Self>> {
        let scope = analysis.advice_scope(analysis.find_loop(None)?.as_ref());
        Ok(Box::new(analysis.advice(&scope).into_iter()))
    }
}
