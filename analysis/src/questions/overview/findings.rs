//! Overviews as one flat table, for the formats that have no nesting.

use arrow_array::RecordBatch;

use crate::tables::{Column, one_batch};
use crate::{Overview, Result};

struct Finding<'a> {
    overview: &'a Overview,
    phase: Option<&'a str>,
    section: &'static str,
    kind: &'static str,
    text: Option<String>,
    count: Option<u64>,
    duration_ns: i64,
}

impl Overview {
    /// A row for each finding, with its `section`: `time`, `idle`, `critical_path`, `wait` or `advice`
    /// for the whole run; and `phase` or `phase_advice`, whose `phase` column says which.
    pub fn table(overviews: &[Self]) -> Result<RecordBatch> {
        let columns: &[Column<(), Finding<'_>>] = &[
            Column::text("guid", |_, it| Some(&it.overview.guid)),
            Column::text("section", |_, it| Some(it.section)),
            Column::text("kind", |_, it| Some(it.kind)),
            Column::text("text", |_, it| it.text.as_deref()),
            Column::integer("count", |_, it| it.count.map(|count| count as i64)),
            Column::integer("duration", |_, it| Some(it.duration_ns)),
            Column::text("phase", |_, it| it.phase),
        ];
        one_batch(columns, &(), &overviews.iter().flat_map(Self::findings).collect::<Vec<_>>())
    }

    fn findings(&self) -> Vec<Finding<'_>> {
        let mut findings = Vec::new();
        let mut add = |section, kind, text, count, duration_ns| {
            findings.push(Finding { overview: self, phase: None, section, kind, text, count, duration_ns });
        };
        for (kind, duration_ns) in [
            ("elapsed", self.elapsed_ns),
            ("startup", self.startup_ns),
            ("active", self.active.elapsed_ns),
            ("shutdown", self.shutdown_ns),
            ("gpu_busy", self.active.gpu_busy_ns),
            ("copies", self.copy_overlap.busy_ns),
            ("copies_hidden", self.copy_overlap.hidden_ns),
            ("fills", self.fill_overlap.busy_ns),
            ("fills_hidden", self.fill_overlap.hidden_ns),
            ("collectives", self.collective_overlap.busy_ns),
            ("collectives_hidden", self.collective_overlap.hidden_ns),
        ] {
            add("time", kind, None, None, duration_ns);
        }
        if let Some(steps) = &self.steps {
            add("time", "median_step", Some(steps.name.clone()), Some(steps.count), steps.median_ns);
        }
        for idle in &self.active.idle {
            add("idle", idle.cause.as_str(), None, None, idle.duration_ns);
        }
        for it in &self.active.path {
            add("critical_path", it.kind.as_str(), Some(it.name.clone()), Some(it.count), it.duration_ns);
        }
        for it in &self.waits {
            let text = format!("{} waits for {}", it.waiter, it.producer);
            add("wait", it.kind.as_str(), Some(text), Some(it.count), it.stall_ns);
        }
        for it in &self.advice {
            add(
                "advice",
                it.kind.as_str(),
                Some(format!("{} {}", it.finding, it.action)),
                None,
                it.at_stake_ns,
            );
        }
        for phase in &self.phases {
            let mut add = |section, kind, text, count, duration_ns| {
                let phase = Some(&*phase.name);
                findings.push(Finding { overview: self, phase, section, kind, text, count, duration_ns });
            };
            add("phase", "elapsed", None, Some(phase.steps), phase.time.elapsed_ns);
            add("phase", "gpu_busy", None, None, phase.time.gpu_busy_ns);
            if let Some(period_ns) = phase.period_ns {
                add("phase", "period", None, None, period_ns);
                add("phase", "between_steps", None, None, phase.between_steps_ns);
            }
            for it in &phase.advice {
                add(
                    "phase_advice",
                    it.kind.as_str(),
                    Some(format!("{} {}", it.finding, it.action)),
                    None,
                    it.at_stake_ns,
                );
            }
        }
        findings
    }
}
