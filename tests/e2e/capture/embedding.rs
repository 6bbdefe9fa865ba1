//! The agent without a launcher, and under the control of its program.

use std::ffi::CString;
use std::sync::{Arc, Mutex};

use rocpd_capture::{Agent, Kind, Phase, Settings};
use serde_json::json;

use super::bed::{DB, bed};

const LINKED: &str =
    "rocpd trace --export-agent agent; export LD_LIBRARY_PATH=$PWD/agent ROCPD_TRACE_NAME=t; exec on_gpu";

#[test]
fn the_database_is_whole_when_a_program_without_a_launcher_ends() {
    let bed = bed!();
    bed.run("eval \"$(rocpd trace --print-env -o t)\"; on_gpu two_streams").expect(0);
    // This one variable is enough, with rocpd on PATH.
    bed.run("rocpd trace --export-agent .; HSA_TOOLS_LIB=./librocpd_agent.so on_gpu two_streams").expect(0);
    assert_eq!(bed.databases("").len(), 2);
    for db in bed.databases("").iter().map(|name| bed.open(name)) {
        assert_eq!(
            (db.count("kernels"), db.count("hip_events"), db.tag("capture_state")),
            (5, 3, "complete".into())
        );
    }
}

#[test]
fn the_example_gets_one_wait_by_each_way_of_delivery() {
    let bed = bed!();
    let output = bed.run(&format!("{LINKED} subscribe")).expect(0).stdout;
    let count = |line: &str| output.lines().filter(|other| *other == line).count();
    assert_eq!(["enter", "exit"].map(|phase| count(&format!("callback {phase} hipStreamWaitEvent"))), [2, 2]);
    for way in ["callback", "buffered"] {
        assert_eq!(
            count(&format!("{way} complete HIP_EVENT_RECORD: queue 1, source queue 1")),
            2,
            "{output}"
        );
        assert_eq!(count(&format!("{way} complete HIP_EVENT_WAIT: queue 2, source queue 1")), 1, "{output}");
    }
    assert_eq!((output.lines().count(), bed.databases("").len()), (10, 0));
}

#[test]
fn a_flush_reaches_the_database_while_the_program_runs() {
    let bed = bed!();
    let mut live = bed.start(&format!("{LINKED} subscribers start_stop_flush"));
    live.program();
    assert_eq!(bed.peek(DB).list("SELECT name FROM kernels"), json!(["consume"]));
    live.release();
    assert!(live.wait().success());
}

#[test]
fn subscribing_is_safe_while_other_threads_trace() {
    // The program checks that no receiver outlives its subscription.
    assert!(bed!().trace("--kernel-trace --hip-trace", "subscribers churn").0.count("kernels") > 0);
}

#[test]
fn time_lost_in_the_agent_is_told_apart_from_the_programs_idleness() {
    let bed = bed!();
    let (db, _) = bed.trace("", "subscribers delayed_by_the_agent");
    assert_eq!(db.count("ext_stall WHERE reason = 'subscriber' AND end - start >= 200000000"), 1);
    let gaps = "SELECT cause FROM idle_gaps ORDER BY duration DESC LIMIT 1";
    assert_eq!(bed.sandbox.query(&[DB], gaps), json!([["tracer"]]));
}

/// The test runs itself again on the simulated device, and there it is the traced program.
#[test]
fn a_rust_program_traces_itself() {
    let Ok(library) = std::env::var("TWO_STREAMS_LIBRARY") else {
        let (bed, test) = (bed!(), std::env::current_exe().unwrap());
        let name = "capture::embedding::a_rust_program_traces_itself";
        bed.run(&format!(
            "TWO_STREAMS_LIBRARY=$PROGRAMS/two_streams.so $PROGRAMS/run {} --exact {name}",
            test.display()
        ))
        .expect(0);
        return assert_eq!(bed.open("rust_results.db").count("kernels"), 5);
    };
    let mut settings = Settings::default();
    (settings.name, settings.paused) = ("rust".into(), true);
    let agent = Agent::load(&settings).unwrap();
    let (seen, kernels) = (Arc::new(Mutex::new(Vec::new())), Arc::new(Mutex::new(Vec::new())));
    let (log, names) = (seen.clone(), kernels.clone());
    let each = agent.on_each(&[Kind::EventWait], move |it| {
        log.lock().unwrap().push((it.phase, it.queue, it.source_queue))
    });
    let batches = agent.on_batch(&[Kind::Dispatch], move |all| {
        names.lock().unwrap().extend(all.iter().map(|it| it.name().to_owned()))
    });
    // SAFETY: the library's `main` takes nothing.
    let two_streams: extern "C" fn() -> i32 = unsafe {
        let library = libc::dlopen(CString::new(library).unwrap().as_ptr(), libc::RTLD_NOW);
        assert!(!library.is_null());
        std::mem::transmute(libc::dlsym(library, c"main".as_ptr()))
    };
    agent.start();
    assert_eq!(two_streams(), 0);
    agent.stop();
    assert_eq!(two_streams(), 0);
    assert!(agent.flush());
    drop((each, batches));
    assert_eq!(*seen.lock().unwrap(), [(Phase::Complete, 2, 1)]);
    kernels.lock().unwrap().sort();
    assert_eq!(
        *kernels.lock().unwrap(),
        [c"consume", c"consume", c"gate", c"produce", c"produce"].map(CString::from)
    );
}
