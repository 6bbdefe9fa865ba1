//! `rocpd trace`, on AMD's own runtimes over the simulated device.

pub mod bed;

mod calls;
mod cost;
mod embedding;
mod endings;
mod endurance;
mod events;
mod graphs;
mod kernels;
mod launcher;
mod losses;
mod markers;
mod memory;
mod processes;
mod queues;
mod selection;
