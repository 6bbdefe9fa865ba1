//! What a sound trace must hold, told from the names of its calls and counters.

/// Whether a call that succeeds always runs a kernel. A fill or a copy may be done without one.
pub fn always_runs_a_kernel(call_name: &str) -> bool {
    call_name.contains("Launch")
}

/// Whether any running kernel moves this counter. Others, such as `LDSBankConflict`, are 0 for many kernels.
pub fn counts_any_kernel(counter_name: &str) -> bool {
    const WORDS: [&str; 9] = [
        "SQ_WAVE",
        "SQ_BUSY",
        "SQ_CYCLES",
        "GRBM_COUNT",
        "GRBM_GUI_ACTIVE",
        "Wavefronts",
        "GPUBusy",
        "FETCH_SIZE",
        "FetchSize",
    ];
    WORDS.iter().any(|word| counter_name.starts_with(word))
        || matches!(counter_name, "SQ_INSTS" | "SQ_INSTS_VALU" | "VALUInsts")
}
