//! Dependencies, the critical path and what-if.

mod barriers;
mod commands;
mod critical_path;
mod deduction;
mod events;
mod host;
mod idle;
mod invariants;
mod jobs;
mod memory;
mod occupancy;
mod phases;
mod problems;
mod ranks;
mod real_traces;
mod remedies;
mod reruns;
mod sharing;
mod simulated;
mod sites;
mod steps;
mod timeline;
mod unfinished;
