//! Compares rocpd runs and keeps their history.
