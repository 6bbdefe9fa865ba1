//! Writes the traces of the Python tests into the directory given.

use std::path::{Path, PathBuf};

use rocpd_schema::{Guid, SchemaVersion};
use rocpd_tests::{Kernel, TraceBuilder, TraceOptions};

const RANKS: u32 = 256;
const RANKS_PER_NODE: u32 = 8;
/// The rank whose gemm takes longest, so that the others wait for it in each all-reduce.
const STRAGGLER: u32 = 77;
const STEPS: i64 = 4;
const STEP_NS: i64 = 1_000_000;

fn main() {
    let directory = PathBuf::from(std::env::args_os().nth(1).expect("a directory"));
    std::thread::scope(|scope| {
        for half in 0..2 {
            let directory = &directory;
            scope.spawn(move || (half..RANKS).step_by(2).for_each(|rank| write_rank(directory, rank)));
        }
    });
    write_counters(&directory.join("counters.db"));
    write_odd(&directory.join("odd.db"));
}

/// Nodes differ in their clocks and schema versions, and their pids repeat.
fn write_rank(directory: &Path, rank: u32) {
    let node = rank / RANKS_PER_NODE;
    let options = TraceOptions {
        version: [SchemaVersion::V3_0_0, SchemaVersion::V3_0_3, SchemaVersion::NEWEST][node as usize % 3],
        // Not in the order of the ranks.
        guid: Guid::from_bits(u128::from(rank * 37 % RANKS + 1)),
        pid: 100 + i64::from(rank % RANKS_PER_NODE),
        rank: Some(rank),
        host: format!("node{node}"),
        ..TraceOptions::default()
    };
    let mut trace = TraceBuilder::create(&directory.join(format!("ranks/{rank:03}.db")), options);
    let gemm_ns = if rank == STRAGGLER { 700_000 } else { 400_000 + 100 * i64::from(rank) };
    for step in 0..STEPS {
        let start = 1_000_000_000 + 5_000_000 * i64::from(node) + step * STEP_NS;
        let at = |from, to| start + from..start + to;
        trace.range("step", at(0, 900_000));
        let (gemm, reduce) = (at(20_000, 20_000 + gemm_ns), at(21_000 + gemm_ns, 820_000));
        let launch = trace.call("hipLaunchKernel", at(1_000, 5_000), &[]);
        trace.kernel(Kernel::new("void gemm<float>(float*)", gemm).launched_by(launch));
        let launch = trace.call("hipLaunchKernel", at(6_000, 10_000), &[]);
        trace.kernel(Kernel::new("ncclDevKernel_AllReduce_Sum_f32(void*)", reduce).launched_by(launch));
        trace.call("hipDeviceSynchronize", at(11_000, 830_000), &[]);
    }
    trace.finish();
}

/// Enough rows for several batches, which meet the names in different orders.
fn write_counters(path: &Path) {
    let mut trace = TraceBuilder::create(path, TraceOptions::default());
    for number in 0..12_000 {
        let name = format!("kernel_{}", 11 - number / 1000);
        let counters = [("SQ_WAVES", number as f64), ("GRBM_COUNT", 0.5), ("FETCH_SIZE", 2.0)];
        let start = 1_000 + 100 * number;
        trace.kernel(Kernel { counters: &counters, ..Kernel::new(&name, start..start + 50) });
    }
    trace.finish();
}

/// Text that must stay text, a marker that occurs once, and a kernel without times.
fn write_odd(path: &Path) {
    let options = TraceOptions { host: "<script>alert(1)</script>".to_owned(), ..TraceOptions::default() };
    let mut trace = TraceBuilder::create(path, options);
    trace.kernel(Kernel::new("=SUM(A1)", 1_000..2_000));
    trace.range("middle", 2_500..4_500);
    trace.kernel(Kernel::new("\"></iframe><img src=x>", 3_000..4_000));
    trace.kernel(Kernel::new("last", 5_000..9_000));
    trace.kernel(Kernel::new("untimed", 0..0));
    trace.finish();
}
