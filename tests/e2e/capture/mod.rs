//! Capture, on the real runtimes over the simulated device.
