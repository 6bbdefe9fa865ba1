//! The driver's capability word, as rocprofv3 spells it out in an agent's `extdata`.

/// The bits of the driver's `capability`, from the lowest: each name, and its width.
pub const CAPABILITIES: [(&str, u32); 25] = [
    ("HotPluggable", 1),
    ("HSAMMUPresent", 1),
    ("SharedWithGraphics", 1),
    ("QueueSizePowerOfTwo", 1),
    ("QueueSize32bit", 1),
    ("QueueIdleEvent", 1),
    ("VALimit", 1),
    ("WatchPointsSupported", 1),
    ("WatchPointsTotalBits", 4),
    ("DoorbellType", 2),
    ("AQLQueueDoubleMap", 1),
    ("DebugTrapSupported", 1),
    ("WaveLaunchTrapOverrideSupported", 1),
    ("WaveLaunchModeSupported", 1),
    ("PreciseMemoryOperationsSupported", 1),
    ("DEPRECATED_SRAM_EDCSupport", 1),
    ("Mem_EDCSupport", 1),
    ("RASEventNotify", 1),
    ("ASICRevision", 4),
    ("SRAM_EDCSupport", 1),
    ("SVMAPISupported", 1),
    ("CoherentHostAccess", 1),
    ("DebugSupportedFirmware", 1),
    ("PreciseALUOperationsSupported", 1),
    ("PerQueueResetSupported", 1),
];

/// The name and value of each field of `bits`.
pub fn capabilities(mut bits: u64) -> impl Iterator<Item = (&'static str, u64)> {
    CAPABILITIES.into_iter().map(move |(name, width)| {
        let value = bits & ((1 << width) - 1);
        bits >>= width;
        (name, value)
    })
}
