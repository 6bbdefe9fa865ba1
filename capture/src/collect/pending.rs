//! Keeps `ext_pending` as the agent last reported it.

use rocpd_schema::Error;
use rocpd_schema::records::{self as rows, Record as _};
use rocpd_spool::records::{ABSENT, Pending, PendingKind, PendingUpdate};
use rusqlite::params;

use super::store::Store;

impl Store {
    /// Work that was stored as pending may be stored again when its queue is destroyed.
    pub(super) fn add_pending(&mut self, pending: &Pending<'_>) -> Result<(), Error> {
        let (kind, origin) = (PendingKind::of(pending.id), pending.origin);
        let kernel = (kind == PendingKind::Kernel).then(|| self.kernel(pending.definition)).transpose()?;
        let function = self.functions.name(pending.definition as u16).filter(|_| kind == PendingKind::Call);
        let name = function.unwrap_or(pending.name).to_owned();
        let thread = self.thread(origin.thread)?;
        let queue = (pending.queue != 0).then(|| self.queue(pending.queue)).transpose()?;
        let stream = (origin.stream != ABSENT).then(|| self.stream(origin.stream)).transpose()?;
        let waits_for = pending.waits_for.as_chunks().0.iter().map(|&id| i64::from_le_bytes(id));
        let sql = format!(
            "INSERT OR REPLACE INTO {} (id, kind, name, tid, queue_id, stream_id, stack_id, since, observed, waits_for) \
             VALUES (?, ?, COALESCE((SELECT display_name FROM {} WHERE id = ?), ?), ?, ?, ?, ?, ?, ?, ?)",
            self.name(rows::Pending::TABLE),
            self.name(rows::KernelSymbol::TABLE)
        );
        self.update(
            &sql,
            params![
                pending.id as i64,
                kind.name(),
                kernel.map(|id| id.0),
                name,
                thread.0,
                queue.map(|id| id.0),
                stream.map(|id| id.0),
                origin.stack_id as i64,
                pending.since_ns as i64,
                pending.observed_ns as i64,
                waits_for.collect::<serde_json::Value>().to_string(),
            ],
        )
    }

    pub(super) fn update_pending(&mut self, update: &PendingUpdate) -> Result<(), Error> {
        let (table, observed) = (self.name(rows::Pending::TABLE), update.observed_ns as i64);
        match update.confirmed_ns as i64 {
            0 => self.update(&format!("DELETE FROM {table} WHERE observed = ?"), [observed]),
            confirmed => self.update(
                &format!("UPDATE {table} SET observed = ? WHERE observed = ?"),
                [confirmed, observed],
            ),
        }
    }

    /// Removes what has ended after the agent's last report of it.
    pub(super) fn drop_finished_pending(&mut self) -> Result<(), Error> {
        if !self.has(rows::Pending::TABLE) {
            return Ok(());
        }
        let (pending, kinds) = (self.name(rows::Pending::TABLE), PendingKind::ALL.len());
        let finished = [
            (PendingKind::Kernel, rows::KernelDispatch::TABLE, "id"),
            (PendingKind::Copy, rows::MemoryCopy::TABLE, "id"),
            (PendingKind::Barrier, rows::Barrier::TABLE, "id"),
            // GPU work repeats its call's stack id as its parent's, and the call itself does not.
            (PendingKind::Call, rows::Event::TABLE, "NULLIF(stack_id, parent_stack_id)"),
        ];
        let present: Vec<String> = self.select("DISTINCT kind", rows::Pending::TABLE, |row| row.get(0))?;
        for (kind, table, id) in
            finished.into_iter().filter(|(kind, ..)| present.iter().any(|name| name == kind.name()))
        {
            let sql = format!(
                "WITH open AS (SELECT id / {kinds} FROM {pending} WHERE kind = ?1) \
                 DELETE FROM {pending} WHERE kind = ?1 AND id / {kinds} IN (SELECT {id} FROM {} WHERE {id} IN open)",
                self.name(table)
            );
            self.update(&sql, [kind.name()])?;
        }
        Ok(())
    }
}
