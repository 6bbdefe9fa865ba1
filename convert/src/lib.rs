//! Writes rocpd traces as CSV, Parquet, Arrow, Perfetto and OTF2.
