//! The agent's entry points for the HSA runtime, which install the hooks.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use rocpd_spool::Domain;

use super::{
    code_hooks, copy_hooks, memory_hooks, newer_hooks, queue_creation, queue_hooks, scratch, signal_hooks,
};
use crate::runtime::{self, Agents, Id, Table, succeeded};
use crate::session::Session;
use crate::writer::Writer;
use crate::{discovery, gpu, hip, panics};

/// The runtime takes any loaded library that has this symbol for a tool.
#[unsafe(no_mangle)]
static HSA_AMD_TOOL_PRIORITY: u32 = 100;

/// The size of the AMD extension table in the last 6.x release.
const TABLE_BYTES_6_4: usize = 592;

/// How many calls of `hsa_init` have not been matched by one of `hsa_shut_down`.
static USERS: AtomicU32 = AtomicU32::new(0);

#[unsafe(no_mangle)]
unsafe extern "C" fn OnLoad(root: Table, _version: u64, _failed: u64, _failed_names: usize) -> bool {
    // Started even after a panic, so that a file says what has happened.
    panics::upholding(|| Writer::activate(Session::get()));
    if gpu::get().is_none() {
        panics::tracing(|| install(root));
    }
    true
}

#[unsafe(no_mangle)]
extern "C" fn OnUnload() {
    gpu::stop();
}

fn install(root: Table) {
    let session = Session::get();
    USERS.store(1, Relaxed);
    root.save();
    let needed = [
        Id::hsa_iterate_agents,
        Id::hsa_executable_iterate_agent_symbols,
        Id::hsa_amd_queue_intercept_register,
    ];
    let Some(amd) = root.child(Table::AMD).filter(|_| needed.into_iter().all(runtime::exists)) else {
        let major = root.child(Table::CORE).map_or(0, Table::major);
        return session.notice(&format!(
            "nothing was traced: this HSA runtime's tables (version {major}) are not those of ROCm 6 or 7"
        ));
    };
    // The overrun came with 7.0, and was mended before descriptors for queues came.
    let guards_wraps = amd.bytes() > TABLE_BYTES_6_4 && !newer_hooks::has_queue_descriptors(amd);
    gpu::start(session, Agents::survey(session), guards_wraps);
    queue_creation::note_other_tools(root);
    let traces = |domain| session.traces(domain);
    let mut hooks =
        [hooks(), code_hooks::hooks(), queue_creation::hooks(), queue_hooks::hooks(), signal_hooks::hooks()]
            .concat();
    if traces(Domain::MemoryCopy) {
        hooks.extend(copy_hooks::hooks());
        copy_hooks::enable_times();
    }
    if traces(Domain::MemoryAllocation) {
        hooks.extend(memory_hooks::hooks());
    }
    if traces(Domain::Scratch) {
        scratch::install(root);
    }
    root.patch(&hooks, traces(Domain::Hsa));
    newer_hooks::install(amd, traces(Domain::MemoryCopy));
    if std::env::var_os("AMD_DIRECT_DISPATCH").is_some_and(|value| value == "0") {
        session
            .notice("with AMD_DIRECT_DISPATCH=0, GPU work cannot be tied to its calls, streams and events");
    }
    hip::refuse_direct_doorbells();
    discovery::look();
}

hooks! {
    // HIP may be loaded, and start, after something else has started HSA.
    fn hsa_init() {
        let status = forward!(hsa_init());
        USERS.fetch_add(succeeded(status).into(), Relaxed);
        panics::tracing(discovery::look);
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
