//! The rocpd capture agent for HSA and HIP programs.
