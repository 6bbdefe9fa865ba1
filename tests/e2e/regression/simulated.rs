//! The gate on the simulator's multi-stream program, at 30 steps.

use rocpd_tests::Simulation;

use super::program::{assert_has, assert_near, failures, gate, measure};
use crate::sandbox::Sandbox;

const GEMM: &str = "gemm_MT128x128x64_MI16x16";

/// Makes `<n>.db` for each list of flags, with the noise seed `n`.
fn simulate(variants: &[&str]) -> Sandbox {
    let sandbox = Sandbox::new();
    for (seed, flags) in variants.iter().enumerate() {
        Simulation::with(&format!("--steps 30 --noise-seed {seed} {flags}"))
            .write(&sandbox.path(format!("{seed}.db")));
    }
    sandbox
}

#[test]
fn twenty_pairs_that_differ_only_in_noise_raise_no_alarm() {
    let sandbox = simulate(&[""; 7]);
    let pairs = (0..7).flat_map(|base| (0..base).map(move |new| (base, new)));
    for (base, new) in pairs.take(20) {
        let result =
            gate(&sandbox, &["diff", "--base", &format!("{base}.db"), "--new", &format!("{new}.db")]);
        assert_eq!(result["outcome"], "pass");
        assert_eq!(measure(&result, "step")["verdict"], "within_threshold");
        assert_eq!(measure(&result, GEMM)["verdict"], "within_threshold");
    }
}

#[test]
fn a_slower_kernel_and_lost_overlap_are_caught_and_an_improvement_passes() {
    let sandbox = simulate(&["", "--scale gemm*=1.1", "--serial", "--scale gemm*=0.8"]);
    let against = |new| ["diff", "--base", "0.db", "--new", new];

    let slower = gate(&sandbox, &against("1.db"));
    assert!(failures(&slower).contains(&GEMM));
    assert_near(&measure(&slower, GEMM)["change"], 0.1, 0.005);
    assert_eq!(slower["critical_path"][0]["name"], GEMM);

    assert_eq!(failures(&gate(&sandbox, &against("2.db"))), ["steady", "step"]);
    assert_has(&sandbox.run(&against("2.db")).stdout, &["overlap was lost"]);

    assert_eq!(gate(&sandbox, &against("3.db"))["outcome"], "pass");
}
