//! Perfetto and OTF2 output.
