//! A simulated AMD GPU on which the real ROCm runtimes run.
//!
//! Preloaded into a program, this library plays the kernel driver and the GPU's packet processors.
//! GPU and CPU addresses are equal, except for pinned host memory. Kernels do not execute: see `kernels` for what happens instead.
//!
//! | Variable | Meaning |
//! |---|---|
//! | `SIMULATED_GPUS` | the GPUs, such as `gfx90a,gfx90a`; one `gfx90a` by default |
//! | `SIMULATED_PACKET_LOG` | a file that gains a line for each packet that reaches a GPU |
//! | `SIMULATED_MEETING_FILE` | a file through which RCCL's kernels wait for each other, one for each GPU |
//! | `SIMULATED_READ_LAG_US` | lets a queue's read index lag by up to 7 packets, and for this long once it is idle |
//! | `SIMULATED_CLOCK_SKEW_NS` | added to the system clock where the driver pairs it with the GPU's; it may be negative |
//!
//! Being test code, it aborts on anything that it does not understand.

mod aql;
mod driver;
mod events;
mod interpose;
mod kernels;
mod memory;
mod queues;
mod sdma;
mod topology;

/// A number that the environment gives.
fn setting(name: &str) -> Option<i64> {
    std::env::var(name).ok().map(|text| text.parse().expect("a whole number"))
}

fn nanoseconds(clock: libc::clockid_t) -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is writable.
    unsafe { libc::clock_gettime(clock, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

/// The GPU's clock. It has a rate and an epoch of its own, so that a missing conversion shows.
fn gpu_tick() -> u64 {
    const NANOSECONDS_PER_TICK: u64 = 10;
    const EPOCH: u64 = 1 << 40;
    EPOCH + nanoseconds(libc::CLOCK_MONOTONIC_RAW) / NANOSECONDS_PER_TICK
}
