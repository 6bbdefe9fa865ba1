//! The agent's entry points for the HSA runtime, and everything that calls or hooks it.

/// Declares hooks, and a function `hooks` that lists them. Each is named as the function that it
/// replaces, takes and returns words, and is called only within that function's contract.
macro_rules! hooks {
    ($(fn $name:ident($($argument:ident),*) $body:block)*) => {
        pub fn hooks() -> Vec<($crate::hsa::Id, usize)> {
            $(unsafe extern "C-unwind" fn $name($($argument: u64),*) -> u64 $body)*
            vec![$(($crate::hsa::Id::$name, $name as *const () as usize)),*]
        }
    };
}

/// Calls the runtime's own function with a hook's arguments.
macro_rules! forward {
    ($name:ident($($argument:expr),*)) => {
        // SAFETY: the hook's caller has kept the function's contract.
        unsafe { $crate::hsa::original::$name($($argument),*) }
    };
}

#[macro_use]
mod table;

mod agents;
mod code;
mod copy_hooks;
mod functions;
mod memory;
mod queue_hooks;
mod scratch;
mod signal;
mod signal_hooks;

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use rocpd_spool::{Domain, now_ns};

use crate::session::Session;
use crate::{gpu, hip, markers};
pub use agents::{Agent, Agents};
pub use code::Kernels;
use functions::{Id, original};
pub use queue_hooks::Ring;
pub use signal::{Clock, Signal};
use table::Table;

/// The runtime takes any loaded library that has this symbol for a tool.
#[unsafe(no_mangle)]
static HSA_AMD_TOOL_PRIORITY: u32 = 100;

/// The sizes of the AMD extension table in the last 6.x release, and in 7.2.
const TABLE_BYTES_6_4: usize = 592;
const TABLE_BYTES_7_2: usize = 624;

/// How many calls of `hsa_init` have not been matched by one of `hsa_shut_down`.
static USERS: AtomicU32 = AtomicU32::new(0);

fn succeeded(status: u64) -> bool {
    status as u32 == 0
}

/// An address as a word.
fn word<T>(place: &mut T) -> u64 {
    std::ptr::from_mut(place) as u64
}

/// The value that `get` writes to the address that it is given, unless it fails.
fn query<T: Default>(get: impl FnOnce(u64) -> u64) -> Option<T> {
    let mut value = T::default();
    succeeded(get(word(&mut value))).then_some(value)
}

/// The handles that `iterate` passes to the callback and data that it is given. Each is the last
/// argument before the data, of `ARITY` in all.
fn collect<const ARITY: usize>(iterate: impl FnOnce(u64, u64) -> u64) -> Vec<u64> {
    // Surplus arguments are whatever their registers hold.
    unsafe extern "C" fn add<const ARITY: usize>(a: u64, b: u64, c: u64, d: u64) -> u32 {
        let arguments = [a, b, c, d];
        // SAFETY: the data is the vector below.
        unsafe { (*(arguments[ARITY - 1] as *mut Vec<u64>)).push(arguments[ARITY - 2]) };
        0
    }
    let mut handles = Vec::new();
    iterate(add::<ARITY> as *const () as u64, word(&mut handles));
    handles
}

#[unsafe(no_mangle)]
extern "C" fn OnLoad(root: Table, _version: u64, _failed: u64, _failed_names: usize) -> bool {
    if gpu::get().is_some() {
        return true;
    }
    let session = Session::get();
    session.activate();
    USERS.store(1, Relaxed);
    root.save();
    let needed = [
        Id::hsa_iterate_agents,
        Id::hsa_executable_iterate_agent_symbols,
        Id::hsa_amd_queue_intercept_register,
    ];
    let amd_bytes = root.child(Table::AMD).map_or(0, Table::bytes);
    if !needed.into_iter().all(table::exists) {
        let major = root.child(Table::CORE).map_or(0, Table::major);
        session.notice(&format!(
            "nothing was traced: this HSA runtime's tables (version {major}) are not those of ROCm 6 or 7"
        ));
        return true;
    }
    if amd_bytes > TABLE_BYTES_7_2 {
        session.notice(
            "this HSA runtime is newer than ROCm 7.2: work on queues from hsa_amd_queue_create or \
             hsa_amd_counted_queue_acquire, and batched copies, are not traced",
        );
    }
    gpu::start(session, Agents::survey(session), amd_bytes > TABLE_BYTES_6_4);
    let traces = |domain| session.traces(domain);
    let mut hooks = [hooks(), code::hooks(), queue_hooks::hooks(), signal_hooks::hooks()].concat();
    if traces(Domain::MemoryCopy) {
        hooks.extend(copy_hooks::hooks());
        copy_hooks::enable_times();
    }
    if traces(Domain::MemoryAllocation) {
        hooks.extend(memory::hooks());
    }
    if traces(Domain::Scratch) {
        scratch::install(root);
    }
    if traces(Domain::Hsa) {
        table::SIGNATURES.iter().for_each(|signature| signature.define(session));
    }
    root.patch(&hooks, traces(Domain::Hsa));
    find_libraries();
    true
}

#[unsafe(no_mangle)]
extern "C" fn OnUnload() {
    gpu::stop();
}

fn find_libraries() {
    if let Some(gpu) = gpu::get() {
        hip::register(gpu.session);
        markers::look_for_library(now_ns());
    }
}

hooks! {
    // HIP may be loaded, and start, after something else has started HSA.
    fn hsa_init() {
                let status = forward!(hsa_init());
        USERS.fetch_add(succeeded(status).into(), Relaxed);
        find_libraries();
        status
    }

    // ROCm 7.2 refuses all calls by the time of `OnUnload`, and would report our signals as leaked.
    fn hsa_shut_down() {
        if USERS.fetch_sub(1, Relaxed) == 1 {
            gpu::wind_down();
        }
        forward!(hsa_shut_down())
    }
}
