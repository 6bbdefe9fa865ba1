//! A kernel has the same short name wherever it is shown, and that name selects it.

use rocpd_tests::Kernel;

use crate::sandbox::Sandbox;

/// Whole names, the first as an `.rpd` file has it, and their short names.
const KERNELS: [(&str, &str); 3] = [
    ("_ZN7ck_tile6kentryILi1ENS_12Rmsnorm2dFwdIDF16bEEEEvv", "kentry:Rmsnorm2dFwd"),
    ("void layer_norm<float>(float*)", "layer_norm#float"),
    ("void layer_norm<double>(double*)", "layer_norm#double"),
];

fn base_and_slower() -> Sandbox {
    let sandbox = Sandbox::new();
    for (file, duration) in [("base.db", 40_000), ("slower.db", 80_000)] {
        let mut trace = sandbox.trace(file);
        for (place, (name, _)) in (1..=90).zip(KERNELS.iter().cycle()) {
            trace.kernel(Kernel::new(name, place * 100_000..place * 100_000 + duration + place));
        }
        trace.finish();
    }
    sandbox
}

#[test]
fn screens_and_pages_agree() {
    let sandbox = base_and_slower();
    for command in [
        "report -i base.db -o -",
        "diff --base base.db --new slower.db",
        "diff --base base.db --new slower.db -f html -o -",
    ] {
        let run = sandbox.run(&command.split(' ').collect::<Vec<_>>());
        for (_, short) in KERNELS {
            assert!(run.stdout.contains(short), "`rocpd {command}` has no {short}: {}", run.stderr);
        }
        assert!(!run.stdout.contains("_ZN7ck_tile"), "`rocpd {command}` shows a mangled name");
    }
}

#[test]
fn a_short_name_scales_its_kernel_alone() {
    let sandbox = base_and_slower();
    for (short, dispatches) in KERNELS.map(|(_, short)| (short, 30)).into_iter().chain([("layer_norm", 60)]) {
        let rule = format!("{short}=0.5");
        let run = sandbox.ok(&["analyze", "what-if", "-i", "base.db", "--scale", &rule, "--format", "json"]);
        let answer: serde_json::Value = serde_json::from_str(&run.stdout).unwrap();
        assert_eq!(answer["rules"][0]["matched"], dispatches, "{rule}");
    }
}
