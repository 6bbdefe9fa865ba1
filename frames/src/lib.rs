//! Polars data frames from rocpd tables.
