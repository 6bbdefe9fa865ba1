//! Merges, packages, slices and migrates rocpd databases.
