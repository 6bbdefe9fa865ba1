/* Loads each HIP that its arguments name, as Python does, and makes the same calls of each. Prints
 * what they return, and whether DEBUG_CLR_DIRECT_DOORBELL is still on. */
#include <dlfcn.h>

#include "hip.h"

int main(int argc, char **argv) {
  for (int i = 1; i < argc; i++) {
    void *hip = dlopen(argv[i], RTLD_NOW | RTLD_LOCAL);
    CHECK(!hip);
    *(int *)dlsym(hip, "stand_in_result") = i;
    printf("%d ", ((int (*)(void *))dlsym(hip, "__hipRegisterFatBinary"))(NULL));
    printf("%d\n", ((int (*)(Stream))dlsym(hip, "hipStreamSynchronize"))(NULL));
  }
  if (getenv("DEBUG_CLR_DIRECT_DOORBELL"))
    puts("direct doorbells");
  /* Nothing here starts HSA, which would start the trace. */
  ((void (*)(const char *))dlsym(RTLD_DEFAULT, "roctxMarkA"))("done");
}
