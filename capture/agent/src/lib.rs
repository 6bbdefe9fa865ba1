//! The library that runs inside the traced program.
//!
//! ```text
//!  hip, rccl, hsa, markers ── calls ────────┐
//!        │ context                          ▼
//!  gpu: packets ── poller thread ──────► buffers ── writer thread ──► spool, subscribers
//! ```
//!
//! It must never harm its host. It does nothing until the program starts HSA, sets a marker or
//! calls [`api`]; it writes files only on its own thread, which has every signal blocked; it never
//! waits for a GPU signal; where it runs out of room it drops records and counts them; and if it
//! [`panics`], the program goes on without it.
//!
//! The modules are listed in layers. None imports one of a later layer, and no files import each
//! other in a circle.

#![cfg(target_arch = "x86_64")]

// Building blocks.
mod apis;
mod buffers;
mod frame_tree;
mod libraries;
mod open_calls;
mod panics;
mod process;
mod support;

// The trace, and each thread's part in it.
mod call_stacks;
mod calls;
mod context;
mod session;
mod signature;
mod streams;
mod subscribers;

// The libraries that are traced, and the work that they submit.
mod dispatch;
mod gpu;
mod runtime;

// The way out of the process.
mod handover;
mod output;
mod writer;

// What the program and its libraries call.
mod api;
mod discovery;
mod hip;
mod hsa;
mod lifecycle;
mod markers;
mod rccl;
