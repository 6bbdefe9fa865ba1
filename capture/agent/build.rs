//! Sets how the agent is linked.

fn main() {
    // The runtime closes its tools at `hsa_shut_down`, while HIP still points at our functions.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
    // A preloaded agent then also stands for the copy that a program was linked with.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,librocpd_agent.so");
    println!("cargo::rerun-if-changed=build.rs");
}
