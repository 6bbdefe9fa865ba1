//! End-to-end tests: the real binary, each time in a scratch directory.

mod sandbox;

mod analysis;
mod capture;
mod files;
mod regression;
mod timelines;
