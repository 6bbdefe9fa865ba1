//! How the kernels of two runs are matched.

use serde_json::{Value, json};

use super::program::*;

fn names(list: &Value, pointer: &str) -> Vec<Value> {
    list.as_array().unwrap().iter().map(|item| item.pointer(pointer).unwrap().clone()).collect()
}

#[test]
fn ids_and_the_spelling_of_a_symbol_do_not_matter() {
    let base = Program::new(1).change("norm", |work| work.name = "_Z4normPfi.kd");
    let mut new = Program::new(2).change("norm", |work| work.name = "norm(float*, int) [clone .kd]");
    new.work.reverse();
    let result = diff(&pair(base, new), &[]);
    assert_eq!(names(&result["kernels"], "/name"), ["gemm", "attention", "norm(float*, int)", "tiny"]);
    assert_eq!(result["outcome"], "pass");
}

#[test]
fn resized_renamed_new_and_removed_kernels_are_listed() {
    let mut new = Program::new(2)
        .change("attention", |work| work.grid = 2048)
        .change("gemm", |work| work.name = "gemm_v2")
        .change("norm", |work| *work = Work { grid: 64, ..Work::new("softmax", 20.0) });
    new.work.push(Work { grid: 512, ..Work::new("tiny", 1.0) });
    let sandbox = pair(Program::new(1), new);
    let result = diff(&sandbox, &[]);
    assert_eq!(names(&result["kernels"], "/name"), ["tiny"]);
    assert_eq!(names(&result["resized"], "/new/launches/0/grid"), [json!([2048, 1, 1]), json!([512, 1, 1])]);
    assert_eq!(names(&result["renamed"], "/new/name"), ["gemm_v2"]);
    assert_eq!(names(&result["added"], "/name"), ["softmax"]);
    assert_eq!(names(&result["removed"], "/name"), ["norm"]);
    assert_has(&sandbox.ok(&DIFF).stdout, &["gemm → gemm_v2", "20 × 1024/256", "20 × 2048/256"]);
}

#[test]
fn a_kernel_on_many_small_shapes_is_gated_as_one() {
    let shapes = |seed, factor: f64| {
        let mut program = Program { steps: 8, ..Program::new(seed) };
        let shape =
            |grid: i64| Work { grid, queue: 2, ..Work::new("ragged", factor * (5.0 + grid as f64 / 4.0)) };
        program.work.extend((1..=20).map(shape));
        program
    };
    assert_eq!(diff(&pair(shapes(1, 1.0), shapes(2, 1.0)), &[])["outcome"], "pass");
    let result = diff(&pair(shapes(1, 1.0), shapes(2, 1.2)), &[]);
    assert_eq!(failures(&result), ["ragged"]);
    let pooled = measure(&result, "ragged");
    assert!(pooled["launch"].is_null());
    assert_near(&pooled["base_ns"], 7625.0, 50.0);
}

#[test]
fn fewer_and_longer_dispatches_that_take_less_in_all_pass() {
    let mut base = Program::new(1);
    base.work.push(Work::new("norm", 90.0));
    let result = diff(&pair(base, Program::new(2).scale("norm", 1.5)), &[]);
    assert_eq!(
        (&result["outcome"], &measure(&result, "norm")["verdict"]),
        (&"pass".into(), &"not_comparable".into())
    );
}
