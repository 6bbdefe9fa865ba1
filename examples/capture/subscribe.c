/* Watches two_streams.c from inside its own process, by callback and in batches.
 * Of its two calls of hipStreamWaitEvent, only the first gives a HIP_EVENT_WAIT. */
#include <rocpd.h>
#include <string.h>

#define main two_streams
#include "two_streams.c"
#undef main

static void print(const rocpd_activity_t *all, size_t count, void *route) {
  static const char *phases[] = {"enter", "exit", "complete"};
  for (const rocpd_activity_t *it = all; it < all + count; it++) {
    if (it->kind != ROCPD_CALL)
      printf("%s %s %s: queue %u, source queue %u\n", (char *)route, phases[it->phase], it->name,
             it->queue, it->source_queue);
    else if (!strcmp(it->name, "hipStreamWaitEvent"))
      printf("%s %s %s\n", (char *)route, phases[it->phase], it->name);
  }
}

int main(void) {
  CHECK(rocpd_configure("ROCPD_TRACE_DATABASE", "0"));
  uint32_t events = ROCPD_EVENT_RECORD | ROCPD_EVENT_WAIT;
  uint64_t callback = rocpd_subscribe_callback(ROCPD_CALL | events, print, "callback");
  uint64_t buffered = rocpd_subscribe_buffered(events, print, "buffered");
  two_streams();
  CHECK(rocpd_flush());
  CHECK(rocpd_unsubscribe(callback));
  CHECK(rocpd_unsubscribe(buffered));
  return 0;
}
