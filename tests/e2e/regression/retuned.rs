//! Kernels that changed their name, their launch size or their resources.

use super::program::*;

fn benchmark(seed: u64, work: Vec<Work>) -> Program {
    Program { work, steps: 60, marker: None, ..Program::new(seed) }
}

#[test]
fn a_kernel_is_gated_under_a_new_name_or_grid() {
    let base = || benchmark(1, vec![Work::new("gemm<128, 64>", 20.0)]);
    for (name, grid) in [("gemm_naive<16>", 1024), ("gemm<128, 64>", 64), ("Cijk_Ailk", 64)] {
        for (microseconds, outcome) in [(60.0, "regression"), (20.0, "pass"), (10.0, "pass")] {
            let new = benchmark(2, vec![Work { grid, ..Work::new(name, microseconds) }]);
            let result = diff(&pair(base(), new), &[]);
            assert_eq!(result["outcome"], outcome, "{name} at {microseconds}");
            assert_near(&result["retuned"][0]["change"], microseconds / 20.0 - 1.0, 0.03);
        }
    }
}

#[test]
fn one_off_the_critical_path_fails_unless_a_budget_knows_either_name() {
    let new = Program::new(2).scale("attention", 1.5).change("attention", |work| work.name = "attention_v2");
    let sandbox = pair(Program::new(1), new);
    assert_has(&sandbox.run(&DIFF).expect(3).stdout, &["Regression: attention → attention_v2 +"]);
    assert_has(&sandbox.run(&[&DIFF[..], &["-f", "junit"]].concat()).stdout, &[r#"failures="1""#]);
    for name in ["attention", "attention_v2"] {
        sandbox.write("budgets.toml", format!("[[kernel]]\nname = '{name}'\nthreshold = '60%'"));
        assert_eq!(diff(&sandbox, &["--budgets", "budgets.toml"])["outcome"], "pass");
    }
}

#[test]
fn fusing_and_splitting_are_judged_by_the_whole() {
    let with = |seed, work: &[(&'static str, f64)]| Program {
        work: work.iter().map(|&(name, time)| Work::new(name, time)).collect(),
        ..Program::new(seed)
    };
    let apart = || with(1, &[("gemm", 600.0), ("relu", 200.0)]);
    assert_eq!(diff(&pair(apart(), with(2, &[("gemm_relu", 700.0)])), &[])["outcome"], "pass");
    let halves = with(2, &[("gemm_half", 400.0), ("gemm_half", 400.0), ("relu", 200.0)]);
    assert_eq!(diff(&pair(apart(), halves), &[])["retuned"][0]["verdict"], "slower");
}

#[test]
fn a_slower_kernel_is_told_with_its_new_resources() {
    let sandbox = pair(Program::new(1), Program::new(2).scale("gemm", 1.3));
    edit(&sandbox, "new.db", "UPDATE rocpd_info_kernel_symbol{u} SET arch_vgpr_count = 256");
    edit(&sandbox, "new.db", "UPDATE rocpd_kernel_dispatch{u} SET private_segment_size = 512");
    let screen = sandbox.run(&DIFF).stdout;
    assert_has(&screen, &["The resources of gemm changed: VGPR registers 64 → 256, scratch 0 B → 512 B."]);
    assert!(!screen.contains("resources of norm"), "{screen}");
    let resources = &measure(&diff(&sandbox, &[]), "gemm")["resources"][0].clone();
    assert_eq!(*resources, serde_json::json!({"name": "vgpr_count", "base": 64, "new": 256}));
}
