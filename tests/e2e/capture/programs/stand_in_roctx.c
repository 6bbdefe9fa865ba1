/* libroctx64's tracer interface, for a ROCm that comes without that library. */
#include <stdint.h>

static int (*tracer)(uint32_t, uint32_t, const void *);

void roctxRegisterTracerCallback(int (*callback)(uint32_t, uint32_t, const void *)) { tracer = callback; }

int roctxRangePushA(const char *message) { return tracer ? tracer(6, 1, (const void *[]){message, 0}) : 0; }

int roctxRangePop(void) { return tracer ? tracer(6, 2, (const void *[]){0, 0}) : 0; }
