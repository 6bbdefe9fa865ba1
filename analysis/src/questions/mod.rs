//! What can be asked of a job. Each question is a module, with the rows of its table.

pub mod advice;
pub mod evidence;
pub mod idle;
pub mod lanes;
mod launch_cost;
pub mod memory;
pub mod occupancy;
pub mod operators;
pub mod overview;
pub mod path;
mod places;
pub mod problems;
pub mod ranks;
pub mod recordings;
pub mod sites;
pub mod slack;
pub mod steps;
pub mod totals;
pub mod unfinished;
pub mod waits;
pub mod what_if;
