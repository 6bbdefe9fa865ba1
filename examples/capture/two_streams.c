/* Two streams, and the two things that a wait for an event can be. */
#include <unistd.h>

#include "hip.h"

int main(void) {
  Module module = load_kernels();
  Function produce = kernel(module, "produce"), consume = kernel(module, "consume");
  Stream producer = new_stream(), consumer = new_stream();
  Event ready = new_event();

  /* The event is still pending, so the consumer's queue has to wait for the producer's. */
  volatile unsigned *flag = hold(module, producer);
  launch(produce, producer, 0);
  CHECK(hipEventRecord(ready, producer));
  CHECK(hipStreamWaitEvent(consumer, ready, 0));
  launch(consume, consumer, 0);
  usleep(5000);
  *flag = 1;
  CHECK(hipStreamSynchronize(consumer));

  /* The event has finished, so the wait leaves nothing on the GPU. */
  launch(produce, producer, 0);
  CHECK(hipEventRecord(ready, producer));
  CHECK(hipEventSynchronize(ready));
  CHECK(hipStreamWaitEvent(consumer, ready, 0));
  launch(consume, consumer, 0);
  CHECK(hipStreamSynchronize(consumer));
  return 0;
}
