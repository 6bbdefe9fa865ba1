//! Reads AQL packets.

use crate::runtime::Signal;

/// The header of a slot that holds no packet.
pub const INVALID: u16 = 1;

const VENDOR: u8 = 0;
const DISPATCH: u8 = 2;
const BARRIER_AND: u8 = 3;
const BARRIER_OR: u8 = 5;
const VENDOR_BARRIER_VALUE: u8 = 2;
/// A dispatch whose grid is counted in clusters of workgroups.
const VENDOR_DISPATCH: u8 = 3;
const BARRIER_BIT: u64 = 1 << 8;
/// Acquires and releases at system scope.
const SYSTEM_FENCES: u64 = 2 << 9 | 2 << 11;

/// One that the runtime has handed over, or that the agent has made. So each signal in it is one
/// that exists, which the `unsafe` blocks here rely on.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Packet([u64; 8]);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Dispatch,
    Barrier,
    Other,
}

impl Packet {
    /// A barrier that completes `signal` once all before it has finished.
    pub fn completing(signal: Signal) -> Self {
        Self([u64::from(BARRIER_AND) | BARRIER_BIT | SYSTEM_FENCES, 0, 0, 0, 0, 0, 0, signal.handle()])
    }

    #[inline]
    fn format(&self) -> (u8, u8) {
        (self.0[0] as u8, (self.0[0] >> 16) as u8)
    }

    #[inline]
    pub fn kind(&self) -> Kind {
        match self.format() {
            (DISPATCH, _) | (VENDOR, VENDOR_DISPATCH) => Kind::Dispatch,
            (BARRIER_AND | BARRIER_OR, _) | (VENDOR, VENDOR_BARRIER_VALUE) => Kind::Barrier,
            _ => Kind::Other,
        }
    }

    /// Whether it starts only when all before it has finished.
    #[inline]
    pub fn waits_for_earlier(&self) -> bool {
        self.0[0] & BARRIER_BIT != 0
    }

    #[inline]
    pub fn signal(&self) -> Option<Signal> {
        // SAFETY: see the type.
        unsafe { Signal::new(self.0[7]) }
    }

    #[inline]
    pub fn set_signal(&mut self, signal: Signal) {
        self.0[7] = signal.handle();
    }

    /// What it waits for. Of dispatches, only the vendor's kind can wait.
    #[inline]
    pub fn dependencies(&self) -> impl Iterator<Item = Signal> {
        let words = match self.format() {
            (BARRIER_AND | BARRIER_OR, _) => 1..6,
            (VENDOR, VENDOR_BARRIER_VALUE) => 1..2,
            (VENDOR, VENDOR_DISPATCH) => 6..7,
            _ => 0..0,
        };
        // SAFETY: see the type.
        self.0[words].iter().filter_map(|&handle| unsafe { Signal::new(handle) })
    }

    #[inline]
    pub fn kernel_object(&self) -> u64 {
        self.0[4]
    }

    #[inline]
    pub fn workgroup(&self) -> [u32; 3] {
        [self.0[0] >> 32, self.0[0] >> 48, self.0[1]].map(|size| (size as u16).into())
    }

    /// In work-items.
    #[inline]
    pub fn grid(&self) -> [u32; 3] {
        let (x, rest) = ((self.0[1] >> 32) as u32, self.0[2]);
        if self.format().0 == DISPATCH {
            return [x, rest as u32, (rest >> 32) as u32];
        }
        let clusters = [x, (rest as u16).into(), ((rest >> 16) as u16).into()];
        let cluster = (rest >> 32).to_le_bytes();
        [0, 1, 2].map(|axis| clusters[axis].saturating_mul(u32::from(cluster[axis]) * self.workgroup()[axis]))
    }

    /// The sizes of the private and of the group segment.
    #[inline]
    pub fn segment_sizes(&self) -> (u32, u32) {
        (self.0[3] as u32, (self.0[3] >> 32) as u32)
    }
}
