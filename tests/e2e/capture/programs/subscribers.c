/* Programs that use rocpd.h. */
#include <pthread.h>
#include <rocpd.h>

#include "scenarios.h"

static Function produce;
static int is_over;

static void *work(void *unused) {
  Stream stream = new_stream();
  while (!__atomic_load_n(&is_over, __ATOMIC_RELAXED)) {
    launch(produce, stream, 0);
    CHECK(hipStreamSynchronize(stream));
  }
  return unused;
}

typedef struct {
  long received;
  int is_gone;
  uint64_t id;
} Subscriber;

static void receive(const rocpd_activity_t *all, size_t count, void *data) {
  Subscriber *subscriber = data;
  CHECK(!count || !all->name);
  __atomic_fetch_add(&subscriber->received, count, __ATOMIC_RELAXED);
  sched_yield();
  CHECK(__atomic_load_n(&subscriber->is_gone, __ATOMIC_RELAXED));
}

static void leave(const rocpd_activity_t *all, size_t count, void *data) {
  Subscriber *subscriber = data;
  subscriber->received += all && count;
  CHECK(rocpd_unsubscribe(subscriber->id));
}

/* Subscribes and unsubscribes while three threads work. No receiver may run once it is gone. */
SCENARIO(churn) {
  static Subscriber subscribers[60], once;
  pthread_t threads[3];
  produce = kernel(load_kernels(), "produce");
  CHECK(rocpd_configure("ROCPD_TRACE_NAME", "late") != ROCPD_TOO_LATE);
  once.id = rocpd_subscribe_callback(ROCPD_DISPATCH, leave, &once);
  for (int i = 0; i < 3; i++)
    CHECK(pthread_create(&threads[i], NULL, work, NULL));
  for (Subscriber *it = subscribers; it < subscribers + 60; it++) {
    it->id = ((it - subscribers) % 2 ? rocpd_subscribe_callback : rocpd_subscribe_buffered)(ROCPD_ALL, receive, it);
    while (!__atomic_load_n(&it->received, __ATOMIC_RELAXED))
      usleep(100);
    CHECK(rocpd_unsubscribe(it->id));
    __atomic_store_n(&it->is_gone, 1, __ATOMIC_RELAXED);
    CHECK(rocpd_unsubscribe(it->id) != ROCPD_INVALID);
  }
  __atomic_store_n(&is_over, 1, __ATOMIC_RELAXED);
  for (int i = 0; i < 3; i++)
    CHECK(pthread_join(threads[i], NULL));
  CHECK(rocpd_flush() || once.received != 1);
}

/* Of three kernels only the second is collected. It is in the database when this prints. */
SCENARIO(start_stop_flush) {
  CHECK(rocpd_configure("ROCPD_TRACE_PAUSED", "1") || rocpd_configure("ROCPD_TRACE_DELAY", "soon") != ROCPD_INVALID);
  Module module = load_kernels();
  launch(kernel(module, "produce"), NULL, 0);
  rocpd_start();
  launch(kernel(module, "consume"), NULL, 0);
  rocpd_stop();
  launch(kernel(module, "spin"), NULL, 0);
  CHECK(hipDeviceSynchronize() || rocpd_flush());
  printf("%d\n", getpid());
  getchar();
}

static void dawdle(const rocpd_activity_t *all, size_t count, void *is_armed) {
  if (count && *(int *)is_armed && all->phase == ROCPD_ENTER)
    *(int *)is_armed = 0, usleep(200000);
}

/* The GPU idles between two kernels because the agent holds up the second launch for 200 ms. */
SCENARIO(delayed_by_the_agent) {
  int is_armed = 0;
  Module module = load_kernels();
  Function first = kernel(module, "produce"), second = kernel(module, "consume");
  uint64_t id = rocpd_subscribe_callback(ROCPD_CALL, dawdle, &is_armed);
  launch(first, NULL, 0);
  is_armed = 1;
  launch(second, NULL, 0);
  CHECK(hipDeviceSynchronize() || rocpd_unsubscribe(id));
}
