#include "stand_in_hip.h"

#include <stdlib.h>

static int (*tracer)(uint32_t, uint32_t, void *);

void hipRegisterTracerCallback(int (*callback)(uint32_t, uint32_t, void *)) { tracer = callback; }

const char *hipApiName(uint32_t id) {
  switch (id) {
  case EVENT_RECORD: return "hipEventRecord";
  case MODULE_LAUNCH_KERNEL: return "hipModuleLaunchKernel";
  case STREAM_WAIT_EVENT: return "hipStreamWaitEvent";
  case STREAM_SYNCHRONIZE: return "hipStreamSynchronize";
  default: return id == 450 && getenv("NEWER_HIP") ? "hipSomethingNew" : "unknown";
  }
}

void begin_call(Call *call, uint32_t id) {
  call->id = id;
  call->is_traced = tracer && !tracer(3, id, call);
  if (call->is_traced && call->enter)
    call->enter(id, call);
}

void end_call(Call *call) {
  if (call->is_traced && call->exit)
    call->exit(call->id, call);
}
