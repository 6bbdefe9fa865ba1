//! How long the host takes over a launch: a yardstick for its speed, as that code is the same in every program.

use crate::Analysis;
use crate::ids::*;
use crate::model::vocabulary::{Role, always_runs_a_kernel};
use crate::time::median;

impl Analysis {
    /// The function that launched most single kernels, and the median duration of its calls.
    pub fn launch_cost(&self) -> Option<(&str, i64)> {
        let records = self.records();
        let mut durations = vec![Vec::new(); records.apis.len()];
        for call in &records.calls[..self.program.traced_calls] {
            if records.apis[call.api].role == Role::Launch {
                durations[call.api].push(call.end - call.start);
            }
        }
        let name = |api: ApiId| &*records.names[records.apis[api].name];
        let launchers = ApiId::all(durations.len()).filter(|&api| always_runs_a_kernel(name(api)));
        let busiest = launchers.max_by_key(|&api| durations[api].len())?;
        Some((name(busiest), median(&mut durations[busiest])?))
    }
}
