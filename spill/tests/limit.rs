//! The limit is the whole process's, so the cases take turns.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

#[global_allocator]
static ALLOCATOR: rocpd_spill::Allocator = rocpd_spill::Allocator;

const MIB: usize = 1 << 20;
const LIMIT: usize = 32 * MIB;

fn turn() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    let turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    rocpd_spill::set_limit(LIMIT as u64);
    turn
}

fn status_bytes(field: &str) -> usize {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix(field)).unwrap();
    line.split_whitespace().nth(1).unwrap().parse::<usize>().unwrap() << 10
}

fn is_in_a_file(block: &[u8]) -> bool {
    let start = format!("{:x}-", block.as_ptr() as usize);
    let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
    maps.lines().any(|line| line.starts_with(&start) && line.ends_with("(deleted)"))
}

fn pattern(seed: usize) -> Vec<u8> {
    (0..4099).map(|at| (at * 31 + seed) as u8).collect()
}

fn grow(block: &mut Vec<u8>, bytes: usize, pattern: &[u8]) {
    while block.len() < bytes {
        block.extend_from_slice(pattern);
    }
}

fn is_intact(block: &[u8], pattern: &[u8]) -> bool {
    block.chunks(pattern.len()).all(|chunk| pattern.starts_with(chunk))
}

#[test]
fn a_block_keeps_its_content_on_the_way_to_a_file_and_back() {
    let (_turn, pattern, mut block) = (turn(), pattern(1), Vec::new());
    for (bytes, is_spilled) in [(3 * MIB / 2, false), (20 * MIB, true), (70 * MIB, true)] {
        grow(&mut block, bytes, &pattern);
        assert!(is_in_a_file(&block) == is_spilled && is_intact(&block, &pattern), "grown to {bytes}");
    }
    for (bytes, is_spilled) in [(2 * MIB, true), (MIB - 1, false)] {
        block.truncate(bytes);
        block.shrink_to_fit();
        assert!(is_in_a_file(&block) == is_spilled && is_intact(&block, &pattern), "shrunk to {bytes}");
    }
}

#[test]
fn freed_blocks_give_their_share_back() {
    let _turn = turn();
    for _ in 0..3 {
        let blocks = [(); 3].map(|()| vec![0_u8; 3 * MIB / 2]);
        assert_eq!(blocks.each_ref().map(|block| is_in_a_file(block)), [false, false, true]);
        assert!(blocks[2] == blocks[0]);
    }
}

#[test]
fn threads_that_write_many_times_the_limit_lose_nothing_and_end_up_within_it() {
    let _turn = turn();
    let fill = |seed| {
        let mut block = Vec::new();
        grow(&mut block, LIMIT, &pattern(seed));
        block
    };
    let blocks = [0, 1, 2, 3].map(|seed| std::thread::spawn(move || fill(seed))).map(|it| it.join().unwrap());
    assert!(blocks.iter().zip(0..).all(|(block, seed)| is_intact(block, &pattern(seed))));
    assert!(status_bytes("RssAnon") < LIMIT);
    let deadline = Instant::now() + Duration::from_secs(60);
    while status_bytes("VmRSS") > status_bytes("RssAnon") + LIMIT {
        assert!(Instant::now() < deadline, "the pages of the files stay resident");
        std::thread::sleep(Duration::from_millis(5));
    }
}

#[test]
fn the_trimmer_hardly_wakes_while_the_program_waits() {
    let (_turn, block) = (turn(), vec![1_u8; LIMIT]);
    assert!(is_in_a_file(&block));
    let wakings = || {
        let statuses = std::fs::read_dir("/proc/self/task").unwrap();
        let mut statuses =
            statuses.filter_map(|task| std::fs::read_to_string(task.ok()?.path().join("status")).ok());
        let status = statuses.find(|status| status.contains("trimmer")).unwrap();
        let count = status.lines().find_map(|line| line.strip_prefix("voluntary_ctxt_switches:"));
        count.unwrap().trim().parse::<u64>().unwrap()
    };
    std::thread::sleep(Duration::from_millis(500));
    let before = wakings();
    std::thread::sleep(Duration::from_secs(1));
    assert!(wakings() - before < 200);
}
