//! Dependencies, the critical path and what-if.
