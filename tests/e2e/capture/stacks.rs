//! `rocpd trace --stacks`.

use rocpd_tests::needs;
use serde_json::{Value, json};

use super::bed::{Bed, DB, Db, bed};

/// These `columns` of each frame of each call of `function`, the innermost frame first.
fn stacks(db: &Db, function: &str, columns: &str) -> Vec<Vec<Value>> {
    let leaves = db.list(&format!(
        "SELECT frame_id FROM regions LEFT JOIN ext_call_stack USING (stack_id) WHERE name = '{function}' ORDER BY stack_id"
    ));
    let frames = |leaf: &Value| {
        let rows = db.rows(&format!(
            "WITH RECURSIVE outwards AS (SELECT 0 AS depth, * FROM ext_stack_frame WHERE id = {leaf}
               UNION ALL SELECT depth + 1, f.* FROM outwards o JOIN ext_stack_frame f ON f.id = o.parent_id)
             SELECT {columns} FROM outwards ORDER BY depth"
        ));
        // Whether HIP's exported function has a frame of its own depends on its build.
        let is_hips = |row: &&Value| row.to_string().contains("libamdhip64");
        rows.as_array().unwrap().iter().skip_while(is_hips).cloned().collect()
    };
    leaves.as_array().unwrap().iter().map(frames).collect()
}

fn functions(stack: &[Value]) -> Vec<&str> {
    stack.iter().map(|frame| frame[0].as_str().unwrap_or("?")).collect()
}

#[test]
fn each_launch_copy_allocation_wait_and_synchronisation_has_its_line() {
    let bed = bed!();
    let (db, run) = bed.trace("--stacks", "hip_stacks each_kind 1");
    let located = db.list("SELECT name FROM regions JOIN ext_call_stack USING (stack_id) ORDER BY stack_id");
    let lines = located.as_array().unwrap().iter().map(|name| {
        let frame = &stacks(&db, name.as_str().unwrap(), "line, file, module")[0][0];
        assert!(frame[1].as_str().unwrap().ends_with("/programs/hip_stacks.c"), "{frame}");
        format!("{} {}\n", name.as_str().unwrap(), frame[0])
    });
    assert_eq!(lines.collect::<String>(), run.stdout);

    let launch = &stacks(&db, "hipModuleLaunchKernel", "function, module")[0];
    assert_eq!(functions(launch)[..4], ["inlined", "step", "each_kind", "main"]);
    assert_eq!(functions(launch).last(), Some(&"_start"));
    let sites = "SELECT IIF(kind = 'copy', 'hipMemcpyAsync', 'hipModuleLaunchKernel') || ' ' || line FROM launch_sites
                 WHERE file LIKE '%/hip_stacks.c' AND (kind = 'copy' OR name = 'produce') ORDER BY line DESC";
    let printed: Vec<[&str; 1]> = run.stdout.lines().skip(2).take(2).map(|line| [line]).collect();
    assert_eq!(bed.sandbox.query(&[DB], sites), json!(printed));
}

#[test]
fn a_stack_is_stored_once_and_only_if_asked_for() {
    let bed = bed!();
    let counts = |flags: &str, launches: u32| {
        let (db, _) = bed.trace(flags, &format!("hip_stacks each_kind {launches}"));
        [
            db.count("ext_stack_frame WHERE module LIKE '%/hip_stacks'"),
            db.count("kernels JOIN ext_call_stack USING (stack_id) WHERE name = 'produce'"),
        ]
    };
    let [frames, _] = counts("--stacks", 1);
    assert_eq!(counts("--stacks --kernel-trace", 500), [frames, 500]);
    assert_eq!(counts("", 1), [0, 0]);
}

#[test]
fn a_program_without_hip_has_the_stacks_of_its_packets() {
    let (db, _) = bed!().trace("--stacks", "hsa_work reused_signal");
    let located = "kernels JOIN ext_call_stack USING (stack_id) JOIN ext_stack_frame f ON f.id = frame_id";
    assert_eq!(db.count(located), 200);
    assert_eq!(db.count("ext_stack_frame WHERE function = 'reused_signal'").min(1), 1);
}

#[test]
fn a_stack_that_cannot_be_walked_ends_where_it_stops_making_sense() {
    let bed = bed!();
    let run = bed.run("rocpd trace -o t --stacks -- on_gpu hip_stacks hard_stacks 100").expect(0);
    run.says(&["a fiber or a signal stack"]);
    let all = stacks(&bed.open(DB), "hipDeviceSynchronize", "function, module");
    let all: Vec<Vec<&str>> = all.iter().map(|stack| functions(stack)).collect();
    let [realigned, thread, deep, too_far, wild_pointer, in_a_circle, generated, signal, signal_stack, fiber] =
        &all[..]
    else {
        panic!("{all:?}")
    };
    assert_eq!(realigned[..4], ["synchronise", "realigned", "hard_stacks", "main"]);
    assert_eq!(thread[..2], ["synchronise", "in_thread"]);
    assert!((500..=512).contains(&deep.len()) && deep[1..].iter().all(|name| *name == "recurse"), "{deep:?}");
    assert_eq!(too_far, &["synchronise", "too_far"]);
    assert_eq!(wild_pointer, &["synchronise", "wild_pointer"]);
    assert_eq!(in_a_circle, &["synchronise", "in_a_circle"]);
    assert_eq!(generated, &["synchronise", "?"]);
    assert!(signal[0] == "synchronise" && !signal.contains(&"main"), "{signal:?}");
    assert!(signal_stack.is_empty() && fiber.is_empty());
}

/// Builds `0.so` and so on from the same C++, with debug information, each then changed by a command.
fn build_libraries(bed: &Bed, changes: &[&str]) {
    let source =
        "namespace model { [[gnu::visibility(\"hidden\")]] void layer(void (*call)()) {\n  call(); } }
                  extern \"C\" void enter(void (*call)()) { model::layer(call); }";
    bed.sandbox.write("layer.cpp", source);
    bed.run("c++ -g -shared -fPIC -Wl,--as-needed layer.cpp -o layer.so").expect(0);
    for (number, change) in changes.iter().enumerate() {
        bed.run(&format!("so={number}.so; cp layer.so $so; {change}")).expect(0);
    }
}

/// The frame of `model::layer` in each of them.
fn layers(db: &Db) -> Vec<Value> {
    let columns = "function, substr(file, -9), line, IIF(module LIKE '%amdhip%', module, substr(module, -4)), offset > 0";
    stacks(db, "hipDeviceSynchronize", columns).iter().map(|stack| stack[1].clone()).collect()
}

#[test]
fn a_frame_is_named_from_dwarf_or_else_symbols_or_else_its_module() {
    let bed = bed!();
    let split =
        "objcopy --only-keep-debug $so $so.debug; strip $so; objcopy --add-gnu-debuglink $so.debug $so";
    build_libraries(&bed, &["objcopy --compress-debug-sections $so", split, "strip -g $so", "strip $so"]);
    let (db, _) = bed.trace("--stacks", "hip_stacks libraries 4");
    let name = "model::layer(void (*)())";
    let expected = [
        json!([name, "layer.cpp", 2, "0.so", 1]),
        json!([name, "layer.cpp", 2, "1.so", 1]),
        json!([name, null, null, "2.so", 1]),
        json!([null, null, null, "3.so", 1]),
    ];
    assert_eq!(layers(&db), expected);
    let offset = db.value("SELECT printf('%x', MIN(offset)) FROM ext_stack_frame WHERE module LIKE '%/3.so'");
    let found = bed.run(&format!("addr2line -s -e layer.so {}", offset.as_str().unwrap())).expect(0);
    assert!(found.stdout.starts_with("layer.cpp:2"), "{}", found.stdout);
}

#[test]
fn a_library_that_was_rebuilt_before_its_frames_were_named_gives_no_wrong_names() {
    let bed = bed!().with("ROCPD_TRACE_COLLECTOR", "none");
    build_libraries(&bed, &["true", "true"]);
    bed.run("eval \"$(rocpd trace --print-env --stacks -o t)\"; on_gpu hip_stacks libraries 2").expect(0);
    bed.run("touch 1.so; rocpd recover").expect(0).says(&["1.so have no names"]);
    let expected = [
        json!(["model::layer(void (*)())", "layer.cpp", 2, "0.so", 1]),
        json!([null, null, null, "1.so", 1]),
    ];
    assert_eq!(layers(&bed.open(DB)), expected);
}

fn python_frames_are_those_that_python_sees(release: &str) {
    let bed = bed!();
    let Some(python) = bed.python(release) else { return };
    let script = needs::repository().join("tests/e2e/capture/programs/python_frames.py");
    let command = format!("'{python}' '{}' $PROGRAMS/stand_in/renamed.so", script.display());
    let run = bed.run(&format!("rocpd trace -o t --stacks -- {command}")).expect(0);
    assert!(!run.stderr.contains("note:"), "{}", run.stderr);
    let all = stacks(&bed.open(DB), "hipDeviceSynchronize", "function, file, line, language, module");

    let as_printed = |stack: &Vec<Value>| {
        let frames = stack.iter().rev().filter(|frame| frame[3] == "python");
        frames.map(|it| json!([it[0].as_str().unwrap().rsplit('.').next(), it[1], it[2]])).collect::<Value>()
    };
    let printed: Vec<Value> = run.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!([all.len(), printed.len()], [183, 183]);
    all.iter().zip(printed).for_each(|(stack, printed)| assert_eq!(as_printed(stack), printed));

    let mut languages: Vec<&Value> = all[0].iter().map(|frame| &frame[3]).collect();
    languages.dedup();
    assert_eq!(json!(languages), json!(["native", "python", "native", "python", "native"]));
    assert!(!functions(&all[0]).contains(&"_PyEval_EvalFrameDefault"));
}

#[test]
fn python_3_10_has_its_frames() {
    python_frames_are_those_that_python_sees("3.10");
}

#[test]
fn python_3_11_has_its_frames() {
    python_frames_are_those_that_python_sees("3.11");
}

#[test]
fn python_3_12_has_its_frames() {
    python_frames_are_those_that_python_sees("3.12");
}

#[test]
fn python_3_13_has_its_frames() {
    python_frames_are_those_that_python_sees("3.13");
}

#[test]
fn another_python_keeps_its_native_frames_and_the_user_is_told() {
    let bed = bed!();
    let source = "void _PyEval_EvalFrameDefault(void (*call)(void)) { call(); }
                  void enter(void (*call)(void)) { _PyEval_EvalFrameDefault(call); }
                  const char *Py_GetVersion(void) { return \"3.14.0\"; }
                  char PyCode_Type[512];";
    bed.sandbox.write("python.c", source);
    bed.run("cc -shared -fPIC python.c -o libpython3.14.so; ln -s libpython3.14.so 0.so").expect(0);
    let run = bed.run("rocpd trace -o t --stacks -- on_gpu hip_stacks libraries 1").expect(0);
    run.says(&["stacks have no Python frames"]);
    let stack = &stacks(&bed.open(DB), "hipDeviceSynchronize", "function, module")[0];
    assert_eq!(functions(stack)[..3], ["synchronise", "_PyEval_EvalFrameDefault", "enter"]);
}
