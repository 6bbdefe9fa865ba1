/* A test program is a set of scenarios: PROGRAM SCENARIO [NUMBER [NUMBER [NUMBER]]]. */
#pragma once
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "hip.h"

static const char *chosen;
static long numbers[3];
static void (*scenario)(void);

static __attribute__((constructor(101))) void read_arguments(int argc, char **argv) {
  chosen = argc > 1 ? argv[1] : "";
  for (int i = 2; i < argc && i < 5; i++)
    numbers[i - 2] = atol(argv[i]);
  setvbuf(stdout, NULL, _IOLBF, 0);
}

#define SCENARIO(name)                                                                             \
  static void name(void);                                                                          \
  static __attribute__((constructor(102))) void offer_##name(void) {                               \
    if (!strcmp(chosen, #name))                                                                    \
      scenario = name;                                                                             \
  }                                                                                                \
  static void name(void)

int main(void) {
  CHECK(!scenario);
  scenario();
  return 0;
}

static inline uint64_t clock_ns(clockid_t clock) {
  struct timespec time;
  clock_gettime(clock, &time);
  return time.tv_sec * 1000000000ull + time.tv_nsec;
}

/* A preloaded agent has these. */
#define WEAK __attribute__((weak))
WEAK void roctxMarkA(const char *);
WEAK int roctxRangePushA(const char *);
WEAK int roctxRangePop(void);
WEAK uint64_t roctxRangeStartA(const char *);
WEAK void roctxRangeStop(uint64_t);
WEAK int roctxProfilerPause(uint64_t);
WEAK int roctxProfilerResume(uint64_t);
