/* libroctx64's tracer interface, for a ROCm that comes without that library. */
#include <stdint.h>

static int (*tracer)(uint32_t, uint32_t, const void *);
static __thread int depth;
static uint64_t last_id;

static void report(uint32_t operation, const char *message, uint64_t id) {
  if (tracer)
    tracer(6, operation, (uint64_t[]){(uint64_t)message, id});
}

void roctxRegisterTracerCallback(int (*callback)(uint32_t, uint32_t, const void *)) { tracer = callback; }

void roctxMarkA(const char *message) { report(0, message, 0); }

int roctxRangePushA(const char *message) { return report(1, message, 0), depth++; }

int roctxRangePop(void) { return depth ? (report(2, 0, 0), --depth) : -1; }

uint64_t roctxRangeStartA(const char *message) { return report(3, message, ++last_id), last_id; }

void roctxRangeStop(uint64_t id) { report(4, 0, id); }
