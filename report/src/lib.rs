//! Self-contained HTML reports of rocpd traces, comparisons and histories.
