//! `merge`, `package`, `slice` and `migrate`, and the import of `.rpd` files.

mod database;
mod interruption;
mod legacy;
mod merge;
mod migrate;
mod other_tables;
mod package;
mod redact;
mod slice;
