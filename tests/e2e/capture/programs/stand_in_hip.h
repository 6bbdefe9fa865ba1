/* A stand-in for HIP's tracer interface alone. It lets a test report calls that the real HIP does
 * not make yet, around packets that the test builds, and lets the benchmark time the agent alone. */
#pragma once
#include <stdint.h>

enum { EVENT_RECORD = 59, MODULE_LAUNCH_KERNEL = 169, STREAM_WAIT_EVENT = 200, STREAM_SYNCHRONIZE = 199 };

typedef struct Call {
  uint64_t correlation_id, phase, arguments[188], spare[2];
  void (*enter)(uint32_t, struct Call *), (*exit)(uint32_t, struct Call *);
  uint32_t id, is_traced;
} Call;

/* The caller has filled in the arguments. */
void begin_call(Call *, uint32_t id);
void end_call(Call *);
