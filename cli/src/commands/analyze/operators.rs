//! `rocpd analyze operators`.

use std::collections::BTreeMap;

use anyhow::Result;
use clap::Args;
use rocpd_convert::screen;
use rocpd_query::Columns;

use super::answer::Answer;
use super::output::{CONSOLE, Common, Format, width};
use crate::exit::Outcome;

const SCREEN_ROWS: usize = 40;
/// What the columns of numbers take up.
const NUMBERS_WIDTH: usize = 56;

/// The tree of ranges and operators, with their GPU time and their time on the critical path
#[derive(Args)]
#[command(after_help = "Examples:
  rocpd analyze operators trace.json.gz
  rocpd analyze operators app_results.db --format folded | flamegraph.pl > gpu.svg")]
pub struct Operators {
    #[command(flatten)]
    common: Common,
}

impl Operators {
    pub fn run(self) -> Outcome {
        let is_folded = self.common.format() == Format::Folded;
        let trace = if is_folded { self.common.open_for_any_format()? } else { self.common.open()? };
        let mut answer = Answer::about("operator_tree", &self.common, &trace)?;
        match self.common.format() {
            Format::Folded => fold(&mut answer)?,
            CONSOLE => show_tree(&mut answer, self.common.most(SCREEN_ROWS))?,
            _ => return answer.write_table(),
        }
        answer.write_text()
    }
}

/// A line for each kernel under each operator: their names joined by semicolons, and the GPU's nanoseconds.
fn fold(answer: &mut Answer<'_>) -> Result<()> {
    let (short_names, mut stacks) = (answer.short_names()?, BTreeMap::<String, i64>::new());
    for batch in answer.query("SELECT path, name, gpu_ns FROM operator_kernels WHERE gpu_ns > 0")? {
        for row in 0..batch.num_rows() {
            let (paths, names) = (batch.texts("path")?, batch.texts("name")?);
            let kernel = short_names.get(names.get(row).unwrap_or_default()).replace(';', ",");
            let total = stacks.entry(format!("{};{kernel}", paths.get(row).unwrap_or_default())).or_default();
            *total = total.saturating_add(batch.integers("gpu_ns")?.value(row));
        }
    }
    stacks.iter().for_each(|(stack, total)| answer.say(&format!("{stack} {total}")));
    Ok(())
}

/// Shows the heaviest nodes. None weighs more than its parent, so they make a tree too.
fn show_tree(answer: &mut Answer<'_>, most: usize) -> Result<()> {
    let tree = format!(
        r#"WITH RECURSIVE
           heaviest AS MATERIALIZED (
               SELECT *, row_number() OVER (ORDER BY max(gpu_ns, critical_ns) DESC, depth, path) AS place
               FROM (SELECT path, name, depth, sum(gpu_ns) AS gpu_ns, sum(own_gpu_ns) AS own_ns,
                            sum(critical_ns) AS critical_ns, sum(critical_host_ns) AS host_ns,
                            sum(dispatches) AS dispatches
                     FROM operator_tree GROUP BY path)
               ORDER BY place LIMIT {most}),
           walk(path, route) AS (
               SELECT path, printf('%09d', place) FROM heaviest WHERE depth = 0
               UNION ALL
               SELECT child.path, route || printf('%09d', place) FROM walk JOIN heaviest AS child
               ON child.path = walk.path || ';' || replace(name, ';', ','))
           SELECT printf('%*s', 2 * depth, '') || name AS name, gpu_ns AS GPU_ns, own_ns, dispatches,
                  critical_ns, host_ns AS "of it host_ns"
           FROM walk JOIN heaviest USING (path) ORDER BY route"#
    );
    let Some(rows) = answer.top(&tree, most)? else { return Ok(()) };
    answer.show("Ranges and operators, each with all that is inside it", &rows, width() - NUMBERS_WIDTH)?;
    if let Some(counts) = answer.top("SELECT count(DISTINCT path) AS nodes FROM operator_tree", 1)?
        && let hidden @ 1.. =
            (counts.integers("nodes")?.value(0) as u64).saturating_sub(rows.num_rows() as u64)
    {
        answer.say(&format!(
            "… and {}; any other --format has them all.",
            screen::counted(hidden, "lighter row")
        ));
    }
    Ok(())
}
