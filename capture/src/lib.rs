//! The rocpd capture agent for HSA and HIP programs.

pub use rocpd_spool::placeholders::expand as expand_placeholders;
