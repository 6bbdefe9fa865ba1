//! Reads many rocpd databases as one trace: views, time windows, SQL and Arrow batches.
