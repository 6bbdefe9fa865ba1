//! Traces of other formats: PyTorch's JSON and rocprofv3's CSV.

mod csv_sets;
mod finding;
mod pytorch;
mod real_traces;
