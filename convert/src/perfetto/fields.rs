//! The field numbers and constants that we use of Perfetto's `protos/perfetto/trace`, by message.

pub mod trace {
    pub const PACKET: u64 = 1;
}

pub mod packet {
    pub const TIMESTAMP: u64 = 8;
    pub const SEQUENCE_ID: u64 = 10;
    pub const TRACK_EVENT: u64 = 11;
    pub const INTERNED_DATA: u64 = 12;
    pub const SEQUENCE_FLAGS: u64 = 13;
    pub const COMPRESSED_PACKETS: u64 = 50;
    pub const TRACK_DESCRIPTOR: u64 = 60;

    /// All our packets form one sequence. Sequence 1 belongs to Perfetto's tracing service.
    pub const OUR_SEQUENCE: u64 = 2;
    pub const CLEARS_INTERNED_STRINGS: u64 = 1;
    pub const NEEDS_INTERNED_STRINGS: u64 = 2;
}

pub mod interned {
    pub const CATEGORIES: u64 = 1;
    pub const EVENT_NAMES: u64 = 2;
    pub const ANNOTATION_NAMES: u64 = 3;
    pub const ANNOTATION_VALUES: u64 = 29;

    /// The entries of all four have these fields.
    pub const ENTRY_ID: u64 = 1;
    pub const ENTRY_TEXT: u64 = 2;
}

pub mod event {
    pub const CATEGORY_ID: u64 = 3;
    pub const ANNOTATION: u64 = 4;
    pub const TYPE: u64 = 9;
    pub const NAME_ID: u64 = 10;
    pub const TRACK: u64 = 11;
    pub const REAL_COUNTER_VALUE: u64 = 44;
    pub const FLOW: u64 = 47;
    pub const TERMINATING_FLOW: u64 = 48;

    pub const TYPE_BEGIN: u64 = 1;
    pub const TYPE_END: u64 = 2;
    pub const TYPE_INSTANT: u64 = 3;
    pub const TYPE_COUNTER: u64 = 4;
}

pub mod annotation {
    pub const NAME_ID: u64 = 1;
    pub const INTEGER: u64 = 4;
    pub const REAL: u64 = 5;
    pub const TEXT_ID: u64 = 17;
}

pub mod track {
    pub const UUID: u64 = 1;
    pub const NAME: u64 = 2;
    pub const PROCESS: u64 = 3;
    pub const THREAD: u64 = 4;
    pub const PARENT: u64 = 5;
    pub const COUNTER: u64 = 8;
}

pub mod process {
    pub const PID: u64 = 1;
    pub const CMDLINE: u64 = 2;
    pub const NAME: u64 = 6;
    pub const START: u64 = 7;
    pub const LABEL: u64 = 8;
}

pub mod thread {
    pub const PID: u64 = 1;
    pub const TID: u64 = 2;
    pub const NAME: u64 = 5;
}

pub mod counter {
    pub const CATEGORY: u64 = 2;
    pub const UNIT: u64 = 3;
    pub const UNIT_NAME: u64 = 6;

    pub const UNIT_BYTES: u64 = 3;
}
