//! `rocpd info`.

use rocpd_tests::TraceOptions;

use super::{varied, with_sample, words};
use crate::sandbox::Sandbox;

#[test]
fn one_screen_tells_what_the_ranks_hold() {
    let sandbox = Sandbox::new();
    for (rank, version) in [(0, "3"), (1, "3.0.4")] {
        let options = TraceOptions {
            rank: Some(rank),
            gpus: 2,
            version: version.parse().unwrap(),
            ..TraceOptions::default()
        };
        varied(&sandbox.path(format!("r{rank}.db")), options);
    }
    let expected = "\
files               2: r0.db, r1.db
schema version      3, 3.0.4
processes           2: ./app
ranks               2: 0, 1
hosts               1: node1
GPUs                2: gfx90a
span                5.90 µs, from 1000 to 6900 ns
kernels             12
memory_copies       12
memory_allocations  12
hip_events          6
regions             42
markers             24
samples             36
metrics             24
pmc_events          36
suspect rows        0
";
    assert_eq!(sandbox.ok(&words("info -i r0.db r1.db")).stdout, expected);
    assert!(sandbox.ok(&words("info -i . -f csv")).stdout.contains("\n\"span\",5900,"));
}

#[test]
fn views_are_listed_with_their_columns() {
    let sandbox = with_sample();
    let all = sandbox.ok(&words("info -i a.db --views")).stdout;
    assert!(
        ["\nkernels: ", "\nkernel_counters: ", "\nrocpd_region: ", "by name only: agent_id, mangled_name"]
            .iter()
            .all(|text| all.contains(text))
    );
    let busy = sandbox.ok(&words("info -i a.db --views busy -f csv")).stdout;
    assert_eq!(busy.lines().last(), Some(r#""busy","Busy","REAL""#));
    sandbox.run(&words("info -i a.db --views kernel")).expect(1).says(&["did you mean kernels"]);
}
