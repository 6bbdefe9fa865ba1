//! What a file lacks, what that leaves unknown, and which trace option would add it.

use crate::Analysis;
use crate::graph::Reason;

impl Analysis {
    /// What the user should know before trusting the results.
    pub fn notices(&self) -> Vec<String> {
        let (program, records) = (&self.program, self.records());
        let (has_calls, has_work) = (program.traced_calls > 0, !records.work.is_empty());
        let has_copies = records.work.iter().any(|work| work.is_copy);
        let has_kernels = records.work.iter().any(|work| !work.is_copy);
        let place = if self.is_windowed { "time window" } else { "trace" };
        let mut notices = Vec::new();
        let mut tell = |applies: bool, notice: &dyn Fn() -> String| notices.extend(applies.then(notice));

        tell(!has_kernels && self.is_windowed, &|| "the time window has no kernels; widen it".to_owned());
        tell(!has_kernels && !self.is_windowed, &|| {
            "the trace has no kernels, so what the GPU did is unknown; add --kernel-trace to rocprofv3"
                .to_owned()
        });
        tell(has_work && !has_calls, &|| {
            let unknown = match (
                records.event_rows.is_empty() && records.barriers.is_empty(),
                records.ranges.is_empty(),
            ) {
                (true, true) => "waits between streams and what the host did are unknown",
                (true, false) => "waits, what the host did and when kernels were launched are unknown",
                (false, _) => "what the host did, and when it waited, is unknown",
            };
            format!("the {place} has no HIP calls, so {unknown}; add --hip-runtime-trace to rocprofv3")
        });
        let without_call = records.work.iter().filter(|work| work.call.is_none()).count() as u64;
        tell(has_calls && without_call > records.work.len() as u64 / 20, &|| {
            let work = count(without_call, "kernel or copy has", "kernels or copies have");
            let remedy = if self.is_windowed { "start the window earlier" } else { "trace all HIP calls" };
            format!("{work} no launch call in the {place}, which leaves waits unknown; {remedy}")
        });
        tell(program.blind_waits > 0, &|| {
            format!(
                "{} not linked, as the trace lacks the arguments of hipStreamWaitEvent; \
                 record with rocprofv3 --hip-runtime-trace, or with rocpd trace",
                count(program.blind_waits, "wait is", "waits are")
            )
        });
        tell(program.unmatched_waits > 0, &|| {
            format!(
                "{} for an event that the {place} has no record of",
                count(program.unmatched_waits, "wait is", "waits are")
            )
        });
        tell(self.graph.blind_syncs > 0, &|| {
            let syncs = count(self.graph.blind_syncs, "synchronisation is", "synchronisations are");
            format!("{syncs} taken to wait for what ended last, as the {place} lacks the stream or the event")
        });
        tell(has_kernels && !has_copies && self.graph.unseen_copies > 0, &|| {
            format!(
                "{} no copy or kernel in the {place}; add --memory-copy-trace to rocprofv3",
                count(self.graph.unseen_copies, "asynchronous copy call has", "asynchronous copy calls have")
            )
        });
        tell(records.suspect_work > 0, &|| {
            let rows = count(records.suspect_work, "kernel or copy is", "kernels or copies are");
            format!("{rows} left out, for times that are zero or reversed")
        });
        tell(self.graph.has_edge(Reason::GraphOrder), &|| {
            "the order between the branches of HIP graphs is deduced from timing; rocpd trace records it"
                .to_owned()
        });
        notices
    }
}

fn count(number: u64, one: &str, several: &str) -> String {
    format!("{number} {}", if number == 1 { one } else { several })
}

/// The notices of several recordings, each once. Those that differ only in a count are one.
pub(crate) fn merge_notices(recordings: impl IntoIterator<Item = Vec<String>>) -> Vec<String> {
    let (mut merged, mut total): (Vec<(String, usize)>, usize) = (Vec::new(), 0);
    let gist = |notice: &str| notice.trim_start_matches(|c: char| c.is_ascii_digit()).to_owned();
    for notices in recordings {
        total += 1;
        for notice in notices {
            match merged.iter_mut().find(|(known, _)| gist(known) == gist(&notice)) {
                Some((_, repeats)) => *repeats += 1,
                None => merged.push((notice, 1)),
            }
        }
    }
    let qualify = |(notice, repeats)| {
        if total == 1 { notice } else { format!("in {repeats} of {total} recordings, {notice}") }
    };
    merged.into_iter().map(qualify).collect()
}
