//! The flags that several subcommands share.

mod input;
mod output;

#[allow(unused_imports)]
pub use input::{InputArgs, ReadArgs, byte_size};
pub use output::{NamingArgs, OutputArgs, table_format};
