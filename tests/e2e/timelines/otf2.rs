//! OTF2 archives, as `otf2-print` reads them.

use std::collections::BTreeMap;

use regex::Regex;
use rocpd_schema::ids::StackId;
use rocpd_tests::{Kernel, TraceBuilder, TraceOptions, needs};

use super::viewer::sorted;
use super::{stored, tangled_spans};
use crate::sandbox::{ROCPD, Run, Sandbox};

const CONVERT: [&str; 6] = ["convert", "-f", "otf2", "-d", "out", "-i"];

#[derive(Debug)]
struct Visit {
    region: String,
    location: String,
    start: i64,
    duration: i64,
    attributes: String,
}

struct Printed {
    definitions: String,
    visits: Vec<Visit>,
}

impl Printed {
    /// Fails the test unless enter and leave balance, which `otf2-print` does not check.
    fn of(sandbox: &Sandbox, arguments: &[&str]) -> Option<Self> {
        let program = needs::program("otf2-print")?;
        sandbox.ok(&[&CONVERT, arguments].concat());
        let print = |flag| {
            let run =
                Run::of(sandbox.command(&program).args([flag, "-Werror", "out/out_results.otf2"])).expect(0);
            assert_eq!(run.stderr, "");
            run.stdout
        };
        let (definitions, events) = (print("-G"), print("--timestamps=plain"));
        let location = Regex::new(r#"(?m)^LOCATION +([0-9]+) +Name: "([^"]*)".*# Events: ([0-9]+)"#).unwrap();
        let mut locations: BTreeMap<&str, (&str, i64, Vec<usize>)> = (location.captures_iter(&definitions))
            .map(|found| found.extract().1)
            .map(|[id, name, count]| (id, (name, count.parse().unwrap(), Vec::new())))
            .collect();
        let mut visits: Vec<Visit> = Vec::new();
        for line in events.lines() {
            if let Some(attributes) = line.trim_start().strip_prefix("ADDITIONAL ATTRIBUTES: ") {
                visits.last_mut().unwrap().attributes = attributes.to_owned();
            }
            let Some((head, region)) = line.split_once("Region: \"") else { continue };
            let [kind, id, time] = head.split_whitespace().collect::<Vec<_>>()[..] else { panic!("{line}") };
            let (region, time) = (region.rsplit_once('"').unwrap().0.to_owned(), time.parse().unwrap());
            let (location, events_left, open) = locations.get_mut(id).unwrap();
            *events_left -= 1;
            if kind == "ENTER" {
                open.push(visits.len());
                let location = location.to_string();
                visits.push(Visit { region, location, start: time, duration: 0, attributes: String::new() });
            } else {
                let visit = &mut visits[open.pop().expect("a leave without an enter")];
                assert_eq!(visit.region, region);
                visit.duration = time - visit.start;
            }
        }
        assert!(locations.values().all(|(_, events_left, open)| *events_left == 0 && open.is_empty()));
        Some(Self { definitions, visits })
    }

    fn spans(&self) -> Vec<(String, i64, i64)> {
        let visits = self.visits.iter().filter(|visit| !visit.attributes.contains("memory_allocation"));
        sorted(visits.map(|visit| (visit.region.clone(), visit.start, visit.duration)))
    }

    #[track_caller]
    fn defines(&self, pattern: &str) {
        assert!(
            Regex::new(pattern).unwrap().is_match(&self.definitions),
            "no {pattern} in {}",
            self.definitions
        );
    }
}

#[test]
fn a_tangle_of_overlaps_balances_with_exact_times() {
    let sandbox = Sandbox::new();
    let mut trace = sandbox.trace("a.db");
    // Enough events for a location, and enough strings, to outgrow a chunk of libotf2's.
    let padding = "x".repeat(400);
    for (index, span) in tangled_spans(1000).enumerate() {
        trace.range(&format!("{index}{padding}"), span.clone());
        trace.kernel(Kernel::new("kernel", span.clone()));
        trace.copy(StackId(0), 1, span, (0, 1), 8);
    }
    for time in (100_000..).step_by(10).take(12_000) {
        trace.call("call", time..time + 10, &[]);
    }
    trace.finish();
    let Some(printed) = Printed::of(&sandbox, &["a.db"]) else { return };
    assert!(printed.spans() == stored::spans(&stored::rows(sandbox.path("a.db"))));
    printed.defines("Thread 100, Compute on GPU Agent-1, Queue 1, Lane 2");
}

#[test]
fn real_traces_read_back_as_stored() {
    for trace in ["systems-no-uuid", "wave2d-streams", "event-sample"] {
        let Some(path) = needs::shared(&format!("traces/{trace}.db")) else { return };
        let Some(printed) = Printed::of(&Sandbox::new(), &[&path]) else { return };
        assert!(printed.spans() == stored::spans(&stored::rows(&path)), "{trace}");
    }
}

#[test]
fn locations_roles_and_attributes_are_those_of_amds_tool() {
    let sandbox = Sandbox::new();
    let mut trace = sandbox.trace("a.db");
    let call = trace.call("hipGraphLaunch", 10..20, &[]);
    trace.kernel(Kernel { graph: (7, 3), ..Kernel::new("node", 30..40) });
    trace.kernel(Kernel::new("plain", 40..50));
    trace.hip_event(call, (2, 2), 50..60, 4096, Some(1));
    trace.copy(call, 1, 60..70, (1, 0), 8);
    trace.allocation(70..80, 16, 64);
    trace.allocation(80..90, 16, 0);
    trace.finish();
    let Some(printed) = Printed::of(&sandbox, &["a.db"]) else { return };
    let value = Regex::new(r#"\("(\w+)" <\d+>; \w+; "?(\w+)"?[^)]*\)"#).unwrap();
    let line = |visit: &Visit| {
        format!("{} | {} | {}", visit.region, visit.location, value.replace_all(&visit.attributes, "$1=$2"))
    };
    let expected = [
        "hipGraphLaunch | Thread 100 | category=hip_api",
        "node | Thread 100, Compute on GPU Agent-1, Queue 1 | graph_exec_id=7, graph_node_id=3, category=kernel_dispatch",
        "plain | Thread 100, Compute on GPU Agent-1, Queue 1 | category=kernel_dispatch",
        "HIP_EVENT_WAIT | Thread 100, HIP Event on GPU Agent-1, Queue 2 | hip_event_handle=4096, source_queue_id=1, category=hip_event",
        "MEMORY_COPY_DEVICE_TO_HOST | Thread 100, Copy to CPU Agent-0 | category=memory_copy",
        "MEMORY_ALLOCATE | Thread 100, Memory Allocate at GPU Agent-1 | category=memory_allocation",
        "MEMORY_FREE | Thread 100, Memory Deallocate (Free) | category=memory_allocation",
    ];
    assert_eq!(printed.visits.iter().map(line).collect::<Vec<_>>(), expected);
    printed.defines("Ticks per Seconds: 1000000000, Global Offset: 10, Length: 80");
    printed.defines(r#"SYSTEM_TREE_NODE .*Name: "./app" .*Class: "node1""#);
    printed.defines(r#"SYSTEM_TREE_NODE .*Name: "GPU Agent-1" .*Class: "AMD GPU" .*Parent: "node1::./app""#);
    printed.defines(r#"LOCATION_GROUP .*Name: "GPU Agent-1" .*Type: ACCELERATOR"#);
    printed.defines(r#"Name: "Thread 100" .*Type: CPU_THREAD"#);
    printed.defines(r#"Name: "MEMORY_COPY_DEVICE_TO_HOST" .*Role: DATA_TRANSFER, Paradigm: "?HIP"#);
    printed.defines(r#"Name: "MEMORY_FREE" .*Role: DEALLOCATE"#);

    // This also replaces the first archive.
    let Some(printed) = Printed::of(&sandbox, &["a.db", "--agent-index-value", "type-relative"]) else {
        return;
    };
    assert_eq!(printed.visits[1].location, "Thread 100, Compute on GPU-0, Queue 1");
    assert_eq!(sandbox.list("out"), ["out_results", "out_results.def", "out_results.otf2"]);
}

#[test]
fn ranks_an_empty_trace_and_a_huge_name_all_make_valid_archives() {
    let sandbox = Sandbox::new();
    let name = "n".repeat(300_000);
    for rank in 0..2 {
        let options = TraceOptions { rank: Some(rank), ..Default::default() };
        let mut trace = TraceBuilder::create(&sandbox.path(format!("ranks/{rank}.db")), options);
        trace.kernel(Kernel::new(&name, 10..20));
        trace.finish();
    }
    let Some(printed) = Printed::of(&sandbox, &["ranks"]) else { return };
    assert!(printed.spans() == [(name.clone(), 10, 10), (name, 10, 10)]);
    printed.defines(r"\./app \(rank 1\)");

    sandbox.trace("empty.db").finish();
    let Some(printed) = Printed::of(&sandbox, &["empty.db"]) else { return };
    assert!(printed.visits.is_empty());
}

#[test]
fn without_the_library_the_message_says_what_to_install() {
    let sandbox = Sandbox::new();
    sandbox.trace("a.db").finish();
    let run = |format| {
        let mut command = sandbox.command(ROCPD);
        Run::of(
            command
                .env("ROCPD_OTF2_LIBRARY", "./none.so")
                .args(["convert", "-d", "out", "-i", "a.db", "-f", format]),
        )
    };
    run("otf2").expect(1).says(&["./none.so", "libotf2-trace-dev"]);
    assert!(sandbox.list("out").is_empty());
    run("pftrace").expect(0);
}

#[test]
fn a_failed_write_fails_the_command_and_leaves_nothing() {
    let Some(_library) = needs::program("otf2-print") else { return };
    let sandbox = Sandbox::new();
    let mut trace = sandbox.trace("a.db");
    for span in tangled_spans(500) {
        trace.call("call", span, &[]);
    }
    trace.finish();
    for format in ["otf2", "pftrace"] {
        let limited = format!("trap '' XFSZ; ulimit -f 2; exec \"$0\" convert -i a.db -d out -f {format}");
        Run::of(sandbox.command("sh").args(["-c", &limited, ROCPD]))
            .expect(1)
            .says(&["cannot write", "out_results"]);
        assert!(sandbox.list("out").is_empty());
    }
}

#[test]
fn many_threads_at_once_need_no_memory_of_their_own() {
    let sandbox = Sandbox::new();
    let mut trace = sandbox.trace("a.db");
    for thread in 0..600 {
        trace.thread(10_000 + thread);
        for time in [1000 + thread, 5000 - thread] {
            trace.call("hipMalloc", time..time + 700, &[]);
        }
    }
    trace.finish();
    let Some(printed) = Printed::of(&sandbox, &["a.db"]) else { return };
    assert!(printed.spans() == stored::spans(&stored::rows(sandbox.path("a.db"))));
    // A chunk for each thread would be 150 MiB.
    let script = r#"ulimit -d 64000; "$0" convert -f otf2 -d out -i a.db"#;
    let few_threads = [("RAYON_NUM_THREADS", "2"), ("MALLOC_ARENA_MAX", "1")];
    Run::of(sandbox.command("sh").args(["-c", script, ROCPD]).envs(few_threads)).expect(0);
}
