//! A simulated AMD GPU on which the real ROCm runtimes run.
