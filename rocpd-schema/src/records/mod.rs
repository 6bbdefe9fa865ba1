//! One struct per base table. A field is the column of the same name.
//!
//! No struct has a `guid` field: the table's default fills that column. An `id` of `None` lets
//! SQLite number the row.

use crate::{Table, Value};

/// A row that a [`Writer`](crate::Writer) can store.
pub trait Record {
    /// The table that it belongs in.
    const TABLE: &'static Table;

    /// Passes each field to `visit`, in the order of the table's columns, leaving out `guid`.
    fn for_each_value(&self, visit: impl FnMut(Value<'_>));
}

/// Declares a record struct and its table together, so that they cannot disagree.
macro_rules! record {
    (
        $(#[$doc:meta])*
        $name:ident $(<$life:lifetime>)? in $table:literal {
            $(#[$id_doc:meta])* id: $id:ty,
            $($(#[$field_doc:meta])* $field:ident: $type:ty,)*
        }
    ) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq)]
        #[allow(missing_docs, reason = "fields are named as their columns; the unobvious ones have docs")]
        pub struct $name $(<$life>)? {
            $(#[$id_doc])* pub id: $id,
            $($(#[$field_doc])* pub $field: $type,)*
        }

        impl $(<$life>)? $crate::records::Record for $name $(<$life>)? {
            const TABLE: &'static $crate::Table = &$crate::Table {
                name: $table,
                columns: &[
                    $crate::Column { name: "id", kind: $crate::Kind::Integer },
                    $crate::Column { name: "guid", kind: $crate::Kind::Text },
                    $($crate::Column {
                        name: $crate::records::column_name(stringify!($field)),
                        kind: <$type as $crate::value::Field>::KIND,
                    },)*
                ],
            };

            #[inline]
            fn for_each_value(&self, mut visit: impl FnMut($crate::Value<'_>)) {
                visit($crate::value::Field::value(&self.id));
                $(visit($crate::value::Field::value(&self.$field));)*
            }
        }
    };
}

mod activity;
mod collective;
mod extension;
mod framework;
mod info;
mod stack;

pub use activity::*;
pub use collective::*;
pub use extension::*;
pub use framework::*;
pub use info::*;
pub use stack::*;

/// Strips the `r#` from a field that is named like a keyword.
const fn column_name(field: &'static str) -> &'static str {
    match field.as_bytes() {
        [b'r', b'#', ..] => field.split_at(2).1,
        _ => field,
    }
}

/// Every base table: AMD's, each after those that it refers to, and then the extensions.
pub fn tables() -> impl Iterator<Item = &'static Table> {
    const STANDARD: &[&Table] = &[
        Metadata::TABLE,
        InternedString::TABLE,
        Node::TABLE,
        Process::TABLE,
        Thread::TABLE,
        Agent::TABLE,
        Queue::TABLE,
        Stream::TABLE,
        Counter::TABLE,
        CodeObject::TABLE,
        KernelSymbol::TABLE,
        Track::TABLE,
        Event::TABLE,
        Arg::TABLE,
        Region::TABLE,
        Sample::TABLE,
        CounterValue::TABLE,
        KernelDispatch::TABLE,
        MemoryCopy::TABLE,
        MemoryAllocation::TABLE,
        GraphLaunch::TABLE,
        HipEvent::TABLE,
    ];
    STANDARD
        .iter()
        .chain(extension::EXTENSIONS)
        .chain(&[Collective::TABLE])
        .chain(framework::TABLES)
        .chain(stack::TABLES)
        .copied()
}
