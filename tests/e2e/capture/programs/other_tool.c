/* A profiler that hooks the runtime's queues too, and prints how many kernels it has seen.
 * OTHER_TOOL says how: `packets` makes intercept queues, as rocprofiler-sdk does; `calls` only wraps
 * the making of queues; `doorbells` also wraps signal stores, and counts those. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef uint64_t Word;
typedef uint32_t (*Slot)();
typedef struct {
  Word version[2];
  Slot slots[];
} Table;
enum { QUEUE_CREATE = 7, QUEUE_DESTROY = 9, SIGNAL_STORE = 42, INTERCEPT_CREATE = 37, INTERCEPT_REGISTER = 38 };

static Slot create, destroy, store, intercept_create, intercept_register;
static Word own_queues[64];
static long queues, foreign_queues, seen;

static void count(const Word (*packets)[8], Word length, Word index, void *data, void (*write)(const void *, Word)) {
  enum { DISPATCH = 2 };
  for (Word i = 0; i < length; i++)
    __atomic_fetch_add(&seen, (uint8_t)packets[i][0] == DISPATCH, __ATOMIC_RELAXED);
  (void)index, (void)data, write(packets, length);
}

static uint32_t create_queue(Word a, Word b, Word c, Word d, Word e, Word f, Word g, Word *queue) {
  uint32_t status = (intercept_create ? intercept_create : create)(a, b, c, d, e, f, g, queue);
  if (status)
    return status;
  own_queues[queues++] = *queue;
  return intercept_create ? intercept_register(*queue, count, NULL) : 0;
}

static uint32_t destroy_queue(Word queue) {
  int is_own = 0;
  for (long i = 0; i < queues; i++)
    is_own |= own_queues[i] == queue;
  foreign_queues += !is_own;
  return destroy(queue);
}

static uint32_t store_signal(Word signal, Word value) { return seen++, store(signal, value); }

static __attribute__((destructor)) void report(void) {
  if (create)
    printf("%ld\n", intercept_create && foreign_queues ? -1 : seen);
}

_Bool OnLoad(Table *root) {
  Table *core = (Table *)root->slots[0], *amd = (Table *)root->slots[1];
  const char *way = getenv("OTHER_TOOL");
  create = core->slots[QUEUE_CREATE], core->slots[QUEUE_CREATE] = create_queue;
  destroy = core->slots[QUEUE_DESTROY], core->slots[QUEUE_DESTROY] = destroy_queue;
  if (!strcmp(way, "packets"))
    intercept_create = amd->slots[INTERCEPT_CREATE], intercept_register = amd->slots[INTERCEPT_REGISTER];
  if (!strcmp(way, "doorbells"))
    store = core->slots[SIGNAL_STORE], core->slots[SIGNAL_STORE] = store_signal;
  return 1;
}
