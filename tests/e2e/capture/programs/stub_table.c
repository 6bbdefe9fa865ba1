/* Loads the agent on made-up HSA tables: of sizes that no installed runtime has, or with functions
 * that do nothing, so that only the agent's own cost is measured. */
#include <dlfcn.h>
#include <sys/mman.h>

#include "scenarios.h"

typedef uint64_t Word;
typedef Word (*Slot)(Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word);
typedef struct {
  uint32_t major, bytes;
  Word step;
  void *slots[256];
} Table;

static Table core, amd, image, root = {3, 48, 0, {&core, &amd, NULL, &image}};

#define CALL(table, slot, ...) ((Word(*)())(table).slots[slot])(__VA_ARGS__)

static Word refuse(void) { return 0x1000; }

static void size_tables(uint32_t major, int amd_slots, int image_slots) {
  Table *tables[] = {&core, &amd, &image};
  int counts[] = {125, amd_slots, image_slots};
  for (int i = 0; i < 3; i++) {
    *tables[i] = (Table){major, 16 + 8 * counts[i], 0, {0}};
    for (int slot = 0; slot < 256; slot++)
      tables[i]->slots[slot] = refuse;
  }
}

static void load_agent(void) {
  _Bool (*on_load)(Table *, Word, Word, void *) = dlsym(RTLD_DEFAULT, "OnLoad");
  CHECK(on_load && !on_load(&root, 3, 0, NULL));
}

/* Tables of major version NUMBER with NUMBER and NUMBER extension slots. Calls every slot in turn,
 * and prints how many have been patched. None beyond a table's end may be. */
SCENARIO(every_function) {
  /* Each argument has to do as an address and, in its lower half, as the length of a list. */
  int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE;
  Word(*memory)[32] = mmap((void *)(1ul << 40), 1 << 20, PROT_READ | PROT_WRITE, flags, -1, 0);
  CHECK(memory == MAP_FAILED);
  size_tables(numbers[0], numbers[1], numbers[2]);
  load_agent();
  int patched = 0;
  for (Table **table = (Table *[]){&core, &amd, &image, NULL}; *table; table++)
    for (uint32_t slot = 0; slot < 256; slot++) {
      int is_patched = (*table)->slots[slot] != refuse;
      CHECK(is_patched && 16 + 8 * slot >= (*table)->bytes);
      patched += is_patched;
#define M(i) (Word) memory[i]
      Slot function = (*table)->slots[slot];
      CHECK((uint32_t)function(M(0), M(1), M(2), M(3), M(4), M(5), M(6), M(7), M(8), M(9), M(10)) != 0x1000);
    }
  printf("%d\n", patched);
}

/* The slots that the cost is measured through. */
enum { ITERATE_AGENTS = 5, AGENT_INFO = 6, QUEUE_CREATE = 7, LOAD_READ_INDEX = 11, ADD_WRITE_INDEX = 24,
       SIGNAL_STORE = 42, SILENT_STORE = 103 };
enum { ENABLE_PROFILER = 2, DISPATCH_TIME = 4, SIGNAL_CREATE = 33, INTERCEPT_CREATE = 37, INTERCEPT_REGISTER = 38 };

typedef struct {
  Word kind, value, mailbox, event, start, end, rest[2];
} Signal;
typedef Word Packet[8];

enum { BASE = 1, DOORBELL = 2, SLOTS = 3 };
static Word ring[8] = {[SLOTS] = 16384}, write_index, handed_over, packets_written, ticks;
static Packet staged[300];
static void (*handler)(const Packet *, Word, Word, void *, void (*)(const Packet *, Word));
static void *handler_data;
static __thread long allocations, signals_made;

void *__libc_malloc(size_t), *__libc_realloc(void *, size_t), *__libc_calloc(size_t, size_t);
void *malloc(size_t size) { return allocations++, __libc_malloc(size); }
void *calloc(size_t count, size_t size) { return allocations++, __libc_calloc(count, size); }
void *realloc(void *old, size_t size) { return allocations++, __libc_realloc(old, size); }

static Word accept(void) { return 0; }
static Word one_agent(Word (*visit)(Word, void *), void *data) { return visit(1, data); }
static Word read_index(void) { return handed_over; }
static Word add_write_index(Word queue, Word count) { return (void)queue, (write_index += count) - count; }
static Word store(Signal *signal, Word value) { return __atomic_store_n(&signal->value, value, __ATOMIC_RELEASE), 0; }

static Word agent_info(Word agent, uint32_t attribute, uint32_t *value) {
  enum { DEVICE = 17, GPU = 1 };
  return *value = agent && attribute == DEVICE ? GPU : 0, 0;
}

static Word create_signal(Word value, Word a, Word b, Word c, Signal **signal) {
  signals_made++;
  *signal = __libc_calloc(1, sizeof **signal);
  return (void)(a + b + c), store(*signal, value);
}

static Word dispatch_time(Word agent, Signal *signal, Word *times) {
  return (void)agent, times[numbers[2]] = signal->start, times[!numbers[2]] = signal->end, 0;
}

static Word slots_asked_for;

static Word create_queue(Word a, uint32_t slots, Word c, Word d, Word e, Word f, Word g, void **queue) {
  return (void)(a + c + d + e + f + g), slots_asked_for = slots, *queue = ring, 0;
}

static Word register_handler(Word queue, void *function, void *data) {
  return (void)queue, handler = function, handler_data = data, 0;
}

/* The GPU, which finishes at once. */
static void write_packets(const Packet *packets, Word count) {
  packets_written += count;
  for (Word i = 0; i < count; i++)
    if (packets[i][7]) {
      Signal *signal = (Signal *)packets[i][7];
      signal->start = ticks += 10, signal->end = ticks += 500;
      store(signal, 0);
    }
}

/* The agent's own thread rings too, when the queue stands still. It has no packets to offer. */
static __thread int is_submitter;

static Word ring_doorbell(void) {
  if (!is_submitter)
    return 0;
  Word first = handed_over, count = write_index - first;
  handed_over = write_index;
  handler ? handler(staged, count, first, handler_data, write_packets) : write_packets(staged, count);
  return 0;
}

static void submit(Word count) {
  CALL(core, ADD_WRITE_INDEX, ring, count);
  CALL(core, SIGNAL_STORE, ring, write_index - 1);
}

#define STREAM ((Stream)0x55d012345678)

static void one_dispatch(void) { submit(1); }
static void one_batch(void) { submit(300); }
static void one_hip_launch_call(void) {
  hipModuleLaunchKernel((Function)0x7f0012345678, 256, 1, 1, 64, 1, 1, 0, STREAM, (void **)0x7ffd12345678, NULL);
}
static void one_hip_sync_call(void) { hipStreamSynchronize(STREAM); }
static void one_hsa_call(void) { CALL(core, LOAD_READ_INDEX, ring); }

static void stub_runtime(int amd_slots) {
  is_submitter = 1;
  size_tables(2, amd_slots, 13);
  core.slots[ITERATE_AGENTS] = one_agent, core.slots[AGENT_INFO] = agent_info;
  core.slots[QUEUE_CREATE] = amd.slots[INTERCEPT_CREATE] = create_queue;
  core.slots[LOAD_READ_INDEX] = read_index, core.slots[ADD_WRITE_INDEX] = add_write_index;
  core.slots[SIGNAL_STORE] = ring_doorbell, core.slots[SILENT_STORE] = store;
  amd.slots[ENABLE_PROFILER] = accept, amd.slots[INTERCEPT_REGISTER] = register_handler;
  amd.slots[SIGNAL_CREATE] = create_signal, amd.slots[DISPATCH_TIME] = dispatch_time;
  ring[BASE] = (Word)calloc(ring[SLOTS], sizeof(Packet)), ring[DOORBELL] = (Word)ring;
  for (int i = 0; i < 300; i++)
    memcpy(staged[i], (Packet){1ull << 48 | 256ull << 32 | 0x0b02, 65536ull << 32 | 1, 1ull << 32 | 1}, sizeof(Packet));
  ticks = clock_ns(CLOCK_BOOTTIME);
}

/* Does NUMBER of `step`'s operations in bursts of 600, after as many to warm up, at most 60,000. */
static void measure(void (*step)(void), long per_step) {
  stub_runtime(76);
  load_agent();
  void *queue;
  CHECK(CALL(core, QUEUE_CREATE, 1l, 16384l, 0l, 0l, 0l, 0l, 0l, &queue));
  Word spent = 0;
  long done = numbers[0] < 60000 ? -numbers[0] : -60000;
  for (; done < numbers[0]; done += 600) {
    if (done == 0)
      spent = allocations = signals_made = packets_written = 0;
    Word start = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    for (long i = 0; i < 600; i += per_step)
      step();
    spent += clock_ns(CLOCK_THREAD_CPUTIME_ID) - start;
    usleep(numbers[1]);
  }
  long made = allocations, peak_kib = 0;
  FILE *status = fopen("/proc/self/status", "r");
  for (char line[256]; fgets(line, sizeof line, status);)
    sscanf(line, "VmHWM: %ld", &peak_kib);
  printf("{\"operations\": %ld, \"ns_each\": %.1f, \"allocations\": %ld, \"signals_made\": %ld, "
         "\"packets\": %lu, \"peak_kib\": %ld}\n",
         done, (double)spent / done, made, signals_made, packets_written, peak_kib);
}

/* The second NUMBER is the pause between bursts, in microseconds. A third of 1 reverses all times. */
SCENARIO(dispatches) { measure(one_dispatch, 1); }
SCENARIO(batched_dispatches) { measure(one_batch, 300); }
SCENARIO(hip_launch_calls) { measure(one_hip_launch_call, 1); }
SCENARIO(hip_sync_calls) { measure(one_hip_sync_call, 1); }
SCENARIO(hsa_calls) { measure(one_hsa_call, 1); }

/* Many functions, so that a stack has as many return addresses as a real one. Each calls the next. */
typedef void Level(long depth);
static Level *const levels[128];
#define LEVEL(n)                                                                                   \
  static __attribute__((noipa)) void level_##n(long depth) {                                       \
    depth ? levels[depth - 1](depth - 1) : one_hip_launch_call();                                  \
    __asm__ volatile("");                                                                          \
  }
#define LISTED(n) level_##n,
#define TIMES_4(each, n) each(n##0) each(n##1) each(n##2) each(n##3)
#define TIMES_16(each, n) TIMES_4(each, n##0) TIMES_4(each, n##1) TIMES_4(each, n##2) TIMES_4(each, n##3)
#define TIMES_64(each, n) TIMES_16(each, n##0) TIMES_16(each, n##1) TIMES_16(each, n##2) TIMES_16(each, n##3)
TIMES_64(LEVEL, a) TIMES_64(LEVEL, b)
static Level *const levels[] = {TIMES_64(LISTED, a) TIMES_64(LISTED, b)};

/* The calls take turns among eight stacks, which differ in their outermost level. */
static void one_deep_launch_call(void) {
  static int turn;
  levels[turn++ % 8](numbers[2] - 1);
}

/* The third NUMBER is how many levels deep the calls are made, up to 128. */
SCENARIO(deep_launch_calls) { measure(one_deep_launch_call, 1); }

/* What ROCm 10 has added, laid out as its headers say. */
enum { COPY_TIME = 5, SET_CU_MASK = 10, SET_PRIORITY = 39, BATCH_COPY = 78, DESCRIBED_QUEUE_CREATE = 86, NEWER_SLOTS = 93 };
enum { SIGNAL_SUBTRACT = 67, INVALID_ARGUMENT = 0x1001 };

typedef struct {
  uint16_t version, flags;
  uint8_t engine, padding[3];
  uint32_t ring_bytes, priority;
  void *callback, *callback_data, *queue;
  const uint32_t *cu_mask;
  uint32_t type, private_bytes, cu_mask_bits, reserved[9];
} QueueDescriptor;

typedef struct {
  uint16_t version, type, entries, traffic_class;
  Signal *signal;
  Word source, source_agent, destination_agent, destination, bytes, rest[9];
} CopyOperation;

static Word create_described(Word agent, QueueDescriptor *descriptor, uint32_t count) {
  static Word plain_queue[8];
  CHECK(!agent || count != 1);
  descriptor->queue = descriptor->ring_bytes % 64 ? NULL : plain_queue;
  printf("the runtime is asked for %u bytes on engine %d\n", descriptor->ring_bytes, descriptor->engine);
  return descriptor->queue ? 0 : INVALID_ARGUMENT;
}

static Word set_priority(void *queue, uint32_t priority) { return printf("priority %u\n", priority), queue != ring; }

static Word set_cu_mask(void *queue, uint32_t bits, const uint32_t *mask) {
  return printf("mask of %u bits: %x\n", bits, *mask), queue != ring;
}

/* A copy queue, an invalid one and a compute queue in one call; then a long batch across its ring's end. */
SCENARIO(described_queues) {
  stub_runtime(NEWER_SLOTS);
  amd.slots[DESCRIBED_QUEUE_CREATE] = create_described;
  amd.slots[SET_PRIORITY] = set_priority, amd.slots[SET_CU_MASK] = set_cu_mask;
  load_agent();
  QueueDescriptor descriptors[] = {
      {.version = 1, .engine = 1, .ring_bytes = 4096, .priority = 1},
      {.version = 1, .ring_bytes = 100, .priority = 1},
      {.version = 1, .ring_bytes = 64 * 16384, .priority = 2, .cu_mask = &(uint32_t){0xf0}, .cu_mask_bits = 32}};
  CHECK((uint32_t)CALL(amd, DESCRIBED_QUEUE_CREATE, 1l, descriptors, 3l) != INVALID_ARGUMENT);
  CHECK(!descriptors[0].queue || descriptors[1].queue || descriptors[2].queue != ring);
  printf("%lu slots\n", slots_asked_for);
  handed_over = write_index = ring[SLOTS] - 100;
  one_batch();
}

static Word copy_time(Signal *signal, Word *times) { return times[0] = signal->start, times[1] = signal->end, 0; }

static Word subtract(Signal *signal, Word amount) { return __atomic_fetch_sub(&signal->value, amount, __ATOMIC_RELEASE), 0; }

static Word copy_batch(CopyOperation *operations, uint32_t count) {
  for (uint32_t i = 0; i < count; i++) {
    CHECK(operations[i].signal != operations[0].signal);
    operations[i].signal->start = clock_ns(CLOCK_BOOTTIME), operations[i].signal->end = clock_ns(CLOCK_BOOTTIME);
    subtract(operations[i].signal, 1);
  }
  return 0;
}

/* NUMBER batches count one signal down. Each is a copy of 1,000 bytes and a list of 20 and 300. */
SCENARIO(batched_copies) {
  stub_runtime(NEWER_SLOTS);
  amd.slots[BATCH_COPY] = copy_batch, amd.slots[COPY_TIME] = copy_time, core.slots[SIGNAL_SUBTRACT] = subtract;
  load_agent();
  static Signal signal;
  signal.value = 2 * numbers[0];
  Word sources[] = {0x3000, 0x4000}, destinations[] = {0x5000, 0x6000}, agents[] = {1, 1}, sizes[] = {20, 300};
  CopyOperation operations[] = {{1, 0, 0, 0, &signal, 0x1000, 1, 1, 0x2000, 1000, {0}},
                                {1, 0, 2, 0, &signal, (Word)sources, 1, (Word)agents, (Word)destinations, (Word)sizes, {0}}};
  for (int batch = 0; batch < numbers[0]; batch++)
    CHECK(CALL(amd, BATCH_COPY, operations, 2l, 0l, NULL));
  while (__atomic_load_n(&signal.value, __ATOMIC_ACQUIRE))
    usleep(100);
}
