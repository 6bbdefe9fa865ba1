/* A stand-in for HIP's dispatch table alone. It lets a test make calls that the real HIP does not
 * make yet, around packets that the test builds, and lets the benchmark time the agent alone. */
#pragma once

/* What each function does, if anything. It then returns `stand_in_result`. */
extern void (*stand_in_body)(void);
extern int stand_in_result;
