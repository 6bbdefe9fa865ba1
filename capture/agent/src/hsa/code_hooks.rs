//! Hooks on loading and unloading kernels.

use rocpd_spool::now_ns;

use crate::context::Context;
use crate::gpu;
use crate::runtime::succeeded;

hooks! {
    fn hsa_executable_freeze(executable, options) {
        let status = forward!(hsa_executable_freeze(executable, options));
        if succeeded(status) {
            gpu::tracing(|gpu| {
                let start_ns = now_ns();
                // SAFETY: the runtime has just frozen it.
                unsafe { gpu.kernels.learn(gpu.session, &gpu.agents, executable) };
                if gpu.session.collects_at(start_ns) {
                    Context::get().stalled("reading kernel symbols", 0, start_ns);
                }
            });
        }
        status
    }

    fn hsa_executable_destroy(executable) {
        gpu::tracing(|gpu| gpu.kernels.forget(executable));
        forward!(hsa_executable_destroy(executable))
    }
}
