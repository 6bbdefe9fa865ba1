/* rocprofiler-register with a profiler attached, which prints each hipStreamSynchronize. */
#include <stdio.h>
#include <string.h>

typedef int (*Slot)(void *);
static Slot next;

static int synchronize(void *stream) { return printf("(profiler) "), next(stream); }

int rocprofiler_register_library_api_table(const char *name, void *import, unsigned version, Slot **tables) {
  enum { STREAM_SYNCHRONIZE = 1 + 346 };
  if (!strcmp(name, "hip"))
    next = tables[0][STREAM_SYNCHRONIZE], tables[0][STREAM_SYNCHRONIZE] = synchronize;
  return (void)import, (void)version, 0;
}
