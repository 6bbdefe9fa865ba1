//! End-to-end tests: the real binary, each time in a scratch directory.

mod sandbox;

mod analysis;
mod capture;
mod docs;
mod files;
mod imports;
mod reading;
mod regression;
mod released;
mod report;
mod timelines;
