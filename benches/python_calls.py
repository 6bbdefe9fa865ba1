"""python_calls.py HIP DEPTH: times a call of that library under DEPTH Python frames, for benches/capture."""

import ctypes
import sys
import time

BURSTS, CALLS = 100, 600
synchronize = ctypes.CDLL(sys.argv[1]).hipDeviceSynchronize


class Layer:
    """Called as PyTorch's modules are, which puts native frames between the Python ones."""

    def __call__(self, depth: int) -> int:
        return self.forward(depth - 2)

    def forward(self, depth: int) -> int:
        if depth > 0:
            return self(depth)
        start = time.thread_time_ns()
        for _ in range(CALLS):
            synchronize()
        return time.thread_time_ns() - start


# Nothing here starts HSA, which would start the trace.
getattr(ctypes.CDLL(None), "roctxMarkA", len)(b"start")
times = [Layer()(int(sys.argv[2])) for _ in range(2 * BURSTS)]
print(f'{{"operations": {BURSTS * CALLS}, "ns_each": {sum(times[BURSTS:]) / (BURSTS * CALLS):.1f}}}')
