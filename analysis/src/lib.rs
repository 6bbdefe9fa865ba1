//! Summaries, cross-queue dependencies and the critical path of rocpd traces.
