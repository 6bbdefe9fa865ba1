//! Kills at random moments, and a soak. The long versions run with `--ignored`.

use std::thread::sleep;
use std::time::Duration;

use libc::SIGKILL;
use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};
use serde_json::json;

use super::bed::{DB, bed, signal};

fn boot_time_ns() -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is writable.
    unsafe { libc::clock_gettime(libc::CLOCK_BOOTTIME, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

/// All that had finished `margin` before the kill has to be in the database.
fn kill_at_random(kills: u32, margin: Duration) {
    let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &[7; 32]);
    let mut promised_in_all = 0;
    for kill in 0..kills {
        let bed = bed!();
        let mut live = bed.start("exec rocpd trace -o t -- sh -c 'echo $$; exec on_gpu hip_lives runs_on'");
        let program = live.program();
        // Every fourth kill may fall within the start of the runtime.
        if kill % 4 != 3 {
            live.program();
            sleep(margin);
        }
        sleep(Duration::from_micros(random.next_u64() % 500_000));
        if kill % 3 == 2 {
            signal(live.pid(), SIGKILL);
            sleep(Duration::from_micros(random.next_u64() % 100_000));
        }
        let killed_ns = boot_time_ns();
        signal(if kill % 3 == 0 { program } else { -live.pid() }, SIGKILL);
        live.wait();
        live.stderr();
        if kill % 3 != 0 {
            bed.run("rocpd recover").expect(0);
        }
        let progress = live.lines.iter().filter_map(|line| {
            let (kernels, time_ns) = line.split_once(' ')?;
            (time_ns.parse::<u64>().ok()? + margin.as_nanos() as u64 <= killed_ns)
                .then(|| kernels.parse::<u64>().unwrap())
        });
        let promised = progress.last().unwrap_or(0);
        promised_in_all += promised;
        if promised == 0 && bed.databases("").is_empty() {
            continue;
        }
        let db = bed.open(DB);
        let held = [
            db.count(&format!("kernels WHERE id <= {promised}")),
            db.count("regions WHERE name = 'hipModuleLaunchKernel'").min(promised),
            20 * db.count("hip_events WHERE name = 'HIP_EVENT_RECORD'").min(promised / 20),
            20 * db.count("regions WHERE name = 'step' AND extdata NOT LIKE '%unclosed%'").min(promised / 20),
        ];
        assert_eq!(held, [promised; 4], "kill {kill}");
        assert_eq!(db.tag("capture_state"), "unfinished");
        assert_eq!(
            db.value("SELECT COUNT(*) - COUNT(DISTINCT stack_id) FROM regions"),
            0,
            "kill {kill} doubled rows"
        );
    }
    assert!(promised_in_all > 0);
}

#[test]
fn a_few_random_kills() {
    // More than is promised, as this runs beside other tests.
    kill_at_random(4, Duration::from_millis(400));
}

#[test]
#[ignore = "a long test"]
fn two_hundred_random_kills() {
    kill_at_random(200, Duration::from_millis(50));
}

/// 8 threads feed 64 queues, each of which waits for the next in every round.
fn soak(rounds: u64, kernels_a_round: u64) {
    let (db, _) = bed!().trace("", &format!("hsa_work chain {rounds} {kernels_a_round}"));
    let kernels = "SELECT COUNT(*), COUNT(DISTINCT queue_id), COUNT(DISTINCT tid), MIN(start) > 0 FROM rocpd_kernel_dispatch";
    assert_eq!(db.rows(kernels), json!([[64 * rounds * kernels_a_round, 64, 8, 1]]));
    assert_eq!([db.count("ext_barrier"), db.count("ext_barrier_dependency")], [64 * rounds, 63 * rounds]);
    // Most barriers are submitted before the kernel that they wait for.
    let linked = "ext_barrier_dependency d JOIN ext_barrier b ON b.id = barrier_id JOIN rocpd_kernel_dispatch k ON k.id = producer_id
                  WHERE producer_kind = 'DISPATCH' AND k.queue_id = b.queue_id + 1 AND k.end < b.end + 1000000";
    assert_eq!(db.count(linked), 63 * rounds);
}

#[test]
fn a_short_soak() {
    soak(5, 25);
}

#[test]
#[ignore = "a long test"]
fn a_soak_of_a_million_dispatches() {
    soak(125, 125);
}
