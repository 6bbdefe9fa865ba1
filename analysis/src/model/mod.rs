//! What a recording says: its rows, what the program asked for with them, and the vendors' words.

pub mod program;
pub mod records;
pub mod sites;
pub mod vocabulary;
