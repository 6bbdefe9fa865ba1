//! `rocpd trace`, on AMD's own runtimes over the simulated device.

pub mod bed;

mod calls;
mod cost;
mod embedding;
mod endings;
mod endurance;
mod events;
mod graphs;
mod hangs;
mod kernels;
mod launcher;
mod layers;
mod llama_model;
mod losses;
mod markers;
mod memory;
mod newer_runtimes;
mod other_tools;
mod panics;
mod processes;
mod programs;
mod queues;
mod selection;
mod stacks;
mod tables;
