/* A program that hangs: it waits for a kernel whose flag it would set only afterwards. */
#include "hip.h"

int main(void) {
  Module module = load_kernels();
  Stream producer = new_stream(), consumer = new_stream();
  Event ready = new_event();

  volatile unsigned *flag = hold(module, producer);
  CHECK(hipEventRecord(ready, producer));
  CHECK(hipStreamWaitEvent(consumer, ready, 0));
  launch(kernel(module, "consume"), consumer, 0);
  CHECK(hipStreamSynchronize(consumer));
  *flag = 1;
  return 0;
}
