//! The report of a job.

use rocpd_tests::{JobSimulation, Kernel, TraceBuilder, TraceOptions};

use super::browser::Browser;
use super::programs::at;
use super::{fits_narrow_screens, has};
use crate::sandbox::Sandbox;

#[test]
fn a_job_opens_on_its_straggler_and_shows_the_ranks_that_matter() {
    let sandbox = Sandbox::new();
    let flags =
        "--tensor 2 --stages 1 --replicas 9 --steps 6 --record communicators --scale gemm*=1.3 --only 17";
    JobSimulation::with(flags).write(&sandbox.path("job"));
    sandbox.ok(&["report", "-i", "job", "-o", "report.html"]);
    let Some(mut browser) = Browser::open(&sandbox, "report.html") else { return };
    let sentence = browser.text("main > :first-child > :first-child h2");
    assert!(sentence.starts_with("The others wait for rank 17"), "{sentence}");
    has(sandbox.ok(&["analyze", "ranks", "-i", "job"]).stdout, &[&sentence]);
    has(browser.text("#recording"), &["Rank 17"]);
    assert_eq!(
        browser.get("[one('#recording').length, all('.ranks tbody tr:has(.lead .faint)').length]"),
        serde_json::json!([16, 18])
    );
    has(browser.get("one('#recording').selectedOptions[0].text").to_string(), &["Rank 17", "the straggler"]);

    // The straggler's row is the last. Its cells are those of the table, and lead to their step.
    browser.get("one('.rank-steps svg').focus()");
    browser.press(&["End"]);
    browser.press(&["ArrowDown"; 16]);
    let sql = "SELECT waiting_ns FROM rank_steps WHERE rank = '16' AND step = 5";
    let waiting = rocpd_convert::screen::duration(sandbox.query(&["job"], sql)[0][0].as_f64().unwrap());
    has(browser.text(".rank-steps output"), &[&format!("rank 16, step 5 · waiting for peers {waiting}")]);
    browser.press(&["Enter"]);
    has(browser.text(".job .selected"), &[" from "]);

    // On one clock, a wait for the straggler ends as its collective begins.
    browser.paste(".job [name=find]", "waits for rank 17");
    browser.press(&["Enter"]);
    has(browser.text(".job .selected"), &["waits for rank 17"]);
    let meets_it = "((it) => it.timeline.tracks.at(-1).items.some(({ start }) => Math.abs(start - it.view.selected.end) < 3))(timelineOf(one('.job')))";
    assert_eq!(browser.get(meets_it), true);

    browser.click(".ranks tr:has(.goto) td", "waits longest");
    has(browser.get("one('#recording').selectedOptions[0].text").to_string(), &["waits longest"]);
    fits_narrow_screens(&mut browser);
}

#[test]
fn the_gpus_of_one_process_are_ranks_whose_steps_a_flag_can_name() {
    let sandbox = Sandbox::new();
    let mut trace =
        TraceBuilder::create(&sandbox.path("a.db"), TraceOptions { gpus: 2, ..Default::default() });
    for step in 0..12 {
        let time = step * 1000 + step * step;
        trace.range("step", at(time, time + 900));
        if step % 4 == 0 {
            trace.range("epoch", at(time, time + 3950));
        }
        for (gpu, busy) in [(1, 400), (2, 700)] {
            for (name, from, to) in [("gemm", 10, busy), ("ncclDevKernel_AllReduce", busy + 5, 800)] {
                let call = trace.call("hipLaunchKernel", at(time + 2 * gpu, time + 2 * gpu + 1), &[]);
                let kernel = Kernel::new(name, at(time + from, time + to)).on(gpu, gpu).launched_by(call);
                trace.kernel(Kernel { agent: gpu, ..kernel });
            }
        }
    }
    trace.finish();
    for (step, last) in [("step", r#""steps":[11,11]"#), ("epoch", r#""steps":[2,2]"#)] {
        let page = sandbox.ok(&["report", "-i", "a.db", "--step", step, "-o", "-"]).stdout;
        assert_eq!(page.contains(r#""steps":[3,3]"#), step == "step");
        has(page, &[last, "waits for process 100 GPU 1", r#""label":"process 100 GPU 0""#]);
    }
}
