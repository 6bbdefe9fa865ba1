//! Notices HIP, RCCL and ROCTx as they are loaded, and hooks each copy of them.
//!
//! | Build of the library | Preloaded agent | Otherwise |
//! |---|---|---|
//! | AMD's | takes the table on its way to rocprofiler-register | [`look`] searches for it |
//! | a distribution's | searches for it before the library's constructors run | the same |

use std::ffi::{CStr, c_char, c_int};
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use crate::dispatch::{self, Declaration, Table};
use crate::libraries::{self, Library, Unpinned};
use crate::session::Session;
use crate::support::lock;
use crate::{hip, markers, panics, rccl};

const REGISTER: &CStr = c"rocprofiler_register_library_api_table";

/// A kind of dispatch table.
struct Kind {
    /// Its name for rocprofiler-register.
    name: &'static CStr,
    /// A function that only a library with such a table exports.
    mark: &'static CStr,
    witnesses: &'static [&'static CStr],
    declarations: fn() -> &'static [Declaration],
    wrap: fn(Table) -> bool,
    /// What the trace lacks without it.
    traced: &'static str,
}

const KINDS: [Kind; 3] = [
    Kind {
        name: c"hip",
        mark: c"hipApiName",
        witnesses: &[c"hipDeviceSynchronize", c"hipGetLastError", c"hipMalloc", c"hipStreamSynchronize"],
        declarations: hip::runtime_functions,
        wrap: |table| {
            hip::refuse_direct_doorbells();
            hip::wrap(table, look_now_and_then)
        },
        traced: "HIP calls, streams and events",
    },
    Kind {
        name: c"hip_compiler",
        mark: c"hipApiName",
        witnesses: &[c"__hipRegisterFatBinary", c"__hipUnregisterFatBinary"],
        declarations: hip::compiler_functions,
        wrap: |table| table.wrap(|_| dispatch::trace),
        traced: "HIP's compiler-support calls",
    },
    Kind {
        name: c"rccl",
        mark: c"ncclGroupEnd",
        witnesses: &[c"ncclGroupStart", c"ncclGroupEnd", c"ncclCommCount", c"ncclAllReduce"],
        declarations: rccl::functions,
        wrap: rccl::wrap,
        traced: "RCCL calls",
    },
];

/// Whether libraries reach the agent's function when they register their tables.
static HEARS_REGISTRATIONS: AtomicBool = AtomicBool::new(false);

/// Says whether this is the first time that it is asked about this address and name.
fn is_new(address: usize, name: &'static CStr) -> bool {
    static KNOWN: Mutex<Vec<(usize, &CStr)>> = Mutex::new(Vec::new());
    let mut known = lock(&KNOWN);
    let is_new = !known.contains(&(address, name));
    known.extend(is_new.then_some((address, name)));
    is_new
}

impl Kind {
    /// # Safety
    /// `address` is that of a table of this kind.
    unsafe fn hook(&self, address: usize) {
        if !is_new(address, self.name) {
            return;
        }
        // SAFETY: the caller's promise.
        let table = unsafe { Table::at(address, (self.declarations)()) };
        if !(self.wrap)(table) {
            self.report_missing("the process has too many copies of the library");
        }
        if let count @ 1.. = table.unknown_slots() {
            let name = self.name.to_string_lossy();
            Session::get().notice(&format!(
                "calls of the {count} {name} functions newer than ROCm 7.2 are not recorded"
            ));
        }
    }

    fn report_missing(&self, reason: &str) {
        Session::get().notice(&format!("{} were not traced: {reason}", self.traced));
    }
}

/// Hooks the libraries that are new. `open` gives access to one; those that register their tables
/// are left out if they `will_register` with the agent.
fn hook_new_libraries(will_register: bool, open: impl Fn(Unpinned) -> Option<Library>) {
    let new = |name: &'static CStr, is_wanted: &dyn Fn(Library) -> bool| {
        Library::matching(is_wanted)
            .into_iter()
            .filter(move |found| is_new(found.base(), name))
            .filter_map(&open)
    };
    for kind in &KINDS {
        let is_wanted =
            |library: Library| library.exports(kind.mark) && !(will_register && library.imports(REGISTER));
        for library in new(kind.name, &is_wanted) {
            match dispatch::find_table(library, (kind.declarations)(), kind.witnesses) {
                // SAFETY: the search has checked the table.
                Some(address) => unsafe { kind.hook(address) },
                None => kind.report_missing("the library's dispatch table was not found"),
            }
        }
    }
    new(markers::REGISTER, &|library| library.exports(markers::REGISTER)).for_each(markers::listen_to);
}

/// Says whether a library was loaded since `seen` was last passed.
fn has_loaded_more(seen: &AtomicU64) -> bool {
    let loads = libraries::history().loads;
    seen.swap(loads, Relaxed) != loads
}

/// Hooks the libraries that have been loaded unnoticed.
#[cold]
pub fn look() {
    static SEEN: AtomicU64 = AtomicU64::new(0);
    if has_loaded_more(&SEEN) {
        hook_new_libraries(HEARS_REGISTRATIONS.load(Relaxed), Unpinned::pin);
    }
}

#[inline]
fn look_now_and_then(time_ns: u64) {
    const INTERVAL_NS: u64 = 100_000;
    static NEXT_LOOK_NS: AtomicU64 = AtomicU64::new(0);
    if time_ns >= NEXT_LOOK_NS.load(Relaxed) {
        NEXT_LOOK_NS.store(time_ns + INTERVAL_NS, Relaxed);
        look();
    }
}

/// The start-up code of every library calls this, if it exists, before its constructors. It is meant
/// for gprof, and a program that is built for gprof has its own. It is thus a notice of each load
/// that, unlike a stand-in for `dlopen`, changes nothing about how libraries are found.
#[unsafe(no_mangle)]
extern "C" fn __gmon_start__() {
    static SEEN: AtomicU64 = AtomicU64::new(0);
    panics::tracing(|| {
        if has_loaded_more(&SEEN) {
            // SAFETY: the loader is calling constructors, so all that it has mapped is relocated and stays.
            hook_new_libraries(true, |found| Some(unsafe { found.while_loading() }));
        }
    });
}

/// AMD's builds offer each table to rocprofiler-register, which passes it to another profiler if
/// there is one. The agent wraps the table after that, so both see every call.
#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn rocprofiler_register_library_api_table(
    name: *const c_char,
    import: usize,
    version: u32,
    tables: *const usize,
    count: u64,
    id: usize,
) -> c_int {
    type Register = unsafe extern "C-unwind" fn(*const c_char, usize, u32, *const usize, u64, usize) -> c_int;
    const NO_TOOLS: c_int = 1;
    HEARS_REGISTRATIONS.store(true, Relaxed);
    let real = panics::upholding(|| libraries::behind_ours(REGISTER)).flatten();
    // SAFETY: the real function has this type, and gets the caller's arguments.
    let status = real.map_or(NO_TOOLS, |real| unsafe {
        std::mem::transmute::<usize, Register>(real)(name, import, version, tables, count, id)
    });
    if !name.is_null() && !tables.is_null() && count > 0 {
        // SAFETY: the caller passes the name of its table, and the table's address first in the list.
        panics::tracing(|| unsafe {
            let kind = KINDS.iter().find(|kind| kind.name == CStr::from_ptr(name));
            kind.filter(|_| *tables != 0).map(|kind| kind.hook(*tables))
        });
    }
    status
}
