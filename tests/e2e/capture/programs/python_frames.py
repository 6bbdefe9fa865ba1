"""Calls the HIP that its argument names from many kinds of frame. For each call of
hipDeviceSynchronize it prints a line with the stack, as Python itself sees it."""

import asyncio
import ctypes
import json
import sys
import threading
import traceback

hip = ctypes.CDLL(sys.argv[1])


def call():
    stack, _ = traceback.extract_stack(), hip.hipDeviceSynchronize()
    print(json.dumps([[frame.name, frame.filename, frame.lineno] for frame in stack]))


class Layer:
    def __init__(self):
        call()

    def größe_λ(self):
        yield call()


async def serve():
    await asyncio.sleep(0)
    call()


def until_the_end():
    while True:
        hip.hipStreamSynchronize(None)


# Nothing here starts HSA, which would start the trace.
ctypes.CDLL(None).roctxMarkA(b"start")
# First, a Python frame on either side of native code.
ctypes.CFUNCTYPE(None)(call)()
# Often enough for the interpreter to specialise the calls.
for _ in range(80):
    list(Layer().größe_λ())
asyncio.run(serve())
worker = threading.Thread(target=call)
worker.start()
worker.join()
# Each of these is freed, and the next takes its address.
for number in range(20):
    exec(compile("call()", f"made_{number}_é_🦀.py", "exec"))
threading.Thread(target=until_the_end, daemon=True).start()
