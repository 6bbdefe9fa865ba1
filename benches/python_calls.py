"""python_calls.py HIP DEPTH: times a call of that library under DEPTH Python frames, for benches/capture."""

import ctypes
import sys
import time

BURSTS, CALLS = 100, 600
synchronize = ctypes.CDLL(sys.argv[1]).hipDeviceSynchronize


def burst(depth: int) -> int:
    if depth > 2:
        return burst(depth - 1)
    start = time.thread_time_ns()
    for _ in range(CALLS):
        synchronize()
    return time.thread_time_ns() - start


# Nothing here starts HSA, which would start the trace.
getattr(ctypes.CDLL(None), "roctxMarkA", len)(b"start")
times = [burst(int(sys.argv[2])) for _ in range(2 * BURSTS)]
print(f'{{"operations": {BURSTS * CALLS}, "ns_each": {sum(times[BURSTS:]) / (BURSTS * CALLS):.1f}}}')
