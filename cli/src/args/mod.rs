//! The flags that several subcommands share.

mod input;
mod layout;
mod output;

pub use input::{InputArgs, ReadArgs, byte_size};
pub use layout::Layout;
pub use output::{NamingArgs, OutputArgs, table_format};
