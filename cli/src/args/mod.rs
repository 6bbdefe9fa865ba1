//! The flags that several subcommands share.

mod input;
mod layout;
mod output;

pub use input::{InputArgs, Paths, ReadArgs, byte_size};
pub use layout::Layout;
pub use output::{NamingArgs, OutputArgs, notice_other_format, table_format};
