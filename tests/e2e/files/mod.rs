//! Merge, package, slice and migrate.
