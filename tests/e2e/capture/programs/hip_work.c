/* HIP programs that submit each kind of work. */
#include <dlfcn.h>
#include <pthread.h>

#include "scenarios.h"

typedef struct {
  unsigned x, y, z;
} Dimensions;
enum { TO_DEVICE = 1, TO_HOST = 2, ON_DEVICE = 3 };

int hipMalloc(void *, size_t);
int hipFree(void *);
int hipMemcpy(void *, const void *, size_t, int);
int hipMemcpyAsync(void *, const void *, size_t, int, Stream);
int hipMemcpyPeerAsync(void *, int, const void *, int, size_t, Stream);
int hipMemsetAsync(void *, int, size_t, Stream);
int hipStreamDestroy(Stream);
int hipEventDestroy(Event);
int hipEventElapsedTime(float *, Event, Event);
int hipLaunchHostFunc(Stream, void (*)(void *), void *);
int hipLaunchKernel(const void *, Dimensions, Dimensions, void **, size_t, Stream);
int hipExtLaunchKernel(const void *, Dimensions, Dimensions, void **, size_t, Stream, Event, Event, int);
int hipStreamBeginCapture(Stream, int);
int hipStreamEndCapture(Stream, void **);
int hipGraphInstantiate(void **, void *, void *, char *, size_t);
int hipGraphLaunch(void *, Stream);
void **__hipRegisterFatBinary(const void *);
void __hipUnregisterFatBinary(void **);
void __hipRegisterFunction(void **, const void *, const char *, const char *, unsigned, void *, void *,
                           void *, void *, int *);
int __hipPushCallConfiguration(Dimensions, Dimensions, size_t, Stream);
int __hipPopCallConfiguration(Dimensions *, Dimensions *, size_t *, Stream *);

int hipGetLastError(void);
int hipStreamSynchronize_spt(Stream);
int hipMemsetAsync_spt(void *, int, size_t, Stream);

static void record_and_wait(Event event, Stream recorder, Stream waiter) {
  CHECK(hipEventRecord(event, recorder));
  CHECK(hipStreamWaitEvent(waiter, event, 0));
}

/* One event, recorded on streams 1 and 2 in turn while both are held; stream 3 waits after each. */
SCENARIO(recorded_twice) {
  Module module = load_kernels();
  Stream first = new_stream(), second = new_stream(), waiter = new_stream();
  Event event = new_event();
  volatile unsigned *flags[] = {hold(module, first), hold(module, second)};
  record_and_wait(event, first, waiter);
  record_and_wait(event, second, waiter);
  CHECK(hipStreamWaitEvent(second, event, 0));
  CHECK(hipEventDestroy(event));
  *flags[1] = *flags[0] = 1;
  CHECK(hipDeviceSynchronize());
  printf("%lu\n", (uintptr_t)event);
}

/* The null stream, which also waits for all others, records an event and then waits for one. */
SCENARIO(null_stream) {
  Module module = load_kernels();
  Function produce = kernel(module, "produce"), consume = kernel(module, "consume");
  Stream busy = new_stream(), other = new_stream();
  Event first = new_event(), second = new_event();
  volatile unsigned *flag = hold(module, busy);
  record_and_wait(first, NULL, other);
  launch(consume, other, 0);
  record_and_wait(second, busy, NULL);
  launch(produce, NULL, 0);
  *flag = 1;
  CHECK(hipDeviceSynchronize());

  /* This wait has a barrier, since the null stream is busy; but not for its event. */
  flag = hold(module, NULL);
  CHECK(hipStreamWaitEvent(other, second, 0));
  *flag = 1;
  CHECK(hipDeviceSynchronize());
}

SCENARIO(two_gpus) {
  size_t bytes = 4 << 20;
  Module modules[2];
  Stream streams[2];
  char *memory[2];
  for (int gpu = 1; gpu >= 0; gpu--) {
    CHECK(hipSetDevice(gpu));
    modules[gpu] = load_kernels(), streams[gpu] = new_stream();
    CHECK(hipMalloc(&memory[gpu], bytes));
  }
  volatile unsigned *flag = hold(modules[0], streams[0]);
  record_and_wait(new_event(), streams[0], streams[1]);
  CHECK(hipSetDevice(1));
  launch(kernel(modules[1], "consume"), streams[1], 0);
  *flag = 1;
  CHECK(hipMemcpyPeerAsync(memory[1], 1, memory[0], 0, bytes, streams[1]));
  CHECK(hipStreamSynchronize(streams[1]));
}

/* NUMBER times two streams take turns, with far more packets than a small queue holds. */
SCENARIO(ping_pong) {
  Module module = load_kernels();
  Function spin = kernel(module, "spin");
  Stream streams[] = {new_stream(), new_stream()};
  Event event = new_event();
  for (int turn = 0; turn < numbers[0]; turn++) {
    launch(spin, streams[turn % 2], turn ? 100 : 50000);
    record_and_wait(event, streams[turn % 2], streams[1 - turn % 2]);
  }
  CHECK(hipDeviceSynchronize());
}

static void *instantiate(Stream stream) {
  void *graph, *executable;
  CHECK(hipStreamEndCapture(stream, &graph));
  CHECK(hipGraphInstantiate(&executable, graph, NULL, NULL, 0));
  return executable;
}

/* spin, then spin_left beside spin_right, then spin again; launched NUMBER times. */
SCENARIO(fork_join_graph) {
  Module module = load_kernels();
  Stream origin = new_stream(), branch = new_stream();
  CHECK(hipStreamBeginCapture(origin, 0));
  launch(kernel(module, "spin"), origin, 20000);
  record_and_wait(new_event(), origin, branch);
  launch(kernel(module, "spin_left"), origin, 5000);
  launch(kernel(module, "spin_right"), branch, 15000);
  record_and_wait(new_event(), branch, origin);
  launch(kernel(module, "spin"), origin, 1000);
  void *graph = instantiate(origin);
  for (int i = 0; i < numbers[0]; i++) {
    CHECK(hipGraphLaunch(graph, origin));
    CHECK(hipStreamSynchronize(origin));
  }
}

/* A chain of NUMBER kernels, launched NUMBER times. */
SCENARIO(long_graph) {
  Module module = load_kernels();
  Function functions[] = {kernel(module, "produce"), kernel(module, "consume")};
  Stream stream = new_stream();
  CHECK(hipStreamBeginCapture(stream, 0));
  for (int i = 0; i < numbers[0]; i++)
    launch(functions[i % 2], stream, 0);
  void *graph = instantiate(stream);
  for (int i = 0; i < numbers[1]; i++)
    CHECK(hipGraphLaunch(graph, stream));
  CHECK(hipStreamSynchronize(stream));
}

/* The backlog across the end of the ring that crashes ROCm 7.2 under any intercepting tool. */
SCENARIO(backlog) {
  Module module = load_kernels();
  Function produce = kernel(module, "produce");
  Stream stream = new_stream();
  for (int i = 0; i < 34000; i++) {
    if (i == 15000) {
      CHECK(hipStreamSynchronize(stream));
      launch(kernel(module, "spin"), stream, 1000000);
    }
    launch(produce, stream, 0);
  }
  CHECK(hipStreamSynchronize(stream));
}

/* Each kind of copy, in a range that names it. */
SCENARIO(copies) {
  size_t bytes = 4 << 20;
  Stream stream = new_stream();
  char *device, *other, *pinned, *pageable = calloc(bytes, 1);
  CHECK(hipMalloc(&device, bytes) || hipMalloc(&other, bytes + 4096) || hipHostMalloc(&pinned, bytes, 0));
  memset(pinned, 7, bytes);
#define NAMED(name, call)                                                                          \
  roctxRangePushA(name);                                                                           \
  CHECK(call);                                                                                     \
  CHECK(hipDeviceSynchronize());                                                                   \
  roctxRangePop()
  NAMED("upload", hipMemcpyAsync(device, pinned, bytes, TO_DEVICE, stream));
  NAMED("on device", hipMemcpyAsync(other, device, bytes, ON_DEVICE, stream));
  NAMED("fill", hipMemsetAsync(device, 0, bytes, stream));
  NAMED("download", hipMemcpyAsync(pinned, device, bytes / 2, TO_HOST, stream));
  NAMED("synchronous download", hipMemcpy(pageable, other, bytes, TO_HOST));
  NAMED("synchronous upload", hipMemcpy(device, pageable, 64 << 10, TO_DEVICE));
  CHECK(pinned[0] != 0 || pinned[bytes - 1] != 7 || pageable[bytes - 1] != 7);
  CHECK(hipFree(other));
  printf("%lu\n", (uintptr_t)other);
}

SCENARIO(scratch) {
  launch(kernel(load_kernels(), "spill"), new_stream(), 0);
  CHECK(hipDeviceSynchronize());
}

static void set(void *flag) { *(int *)flag = 1; }

/* Streams that come and go at one address, and a host function between two kernels. */
SCENARIO(short_lived_streams) {
  Function produce = kernel(load_kernels(), "produce");
  for (int i = 0; i < 3; i++) {
    Stream stream = new_stream();
    int was_called = 0;
    launch(produce, stream, 0);
    CHECK(hipLaunchHostFunc(stream, set, &was_called));
    launch(produce, stream, 0);
    CHECK(hipStreamSynchronize(stream) || !was_called || hipStreamDestroy(stream));
  }
}

/* What a compiler makes of a program with kernels: a fat binary, registered around main. */
static const char scale_stub, spin_stub;
static void **modules;

static __attribute__((constructor(103))) void register_kernels(void) {
  static struct {
    char magic[24];
    uint64_t count, offset, size, id_length;
    char id[4096 - 56], code[1 << 20];
  } __attribute__((aligned(4096))) bundle = {"__CLANG_OFFLOAD_BUNDLE__", 1, 4096, 0, 31,
                                            "hipv4-amdgcn-amd-amdhsa--gfx90a", ""};
  static struct {
    unsigned magic, version;
    void *bundle, *unused;
  } wrapper = {0x48495046, 1, &bundle, NULL};
  if (strncmp(chosen, "compiled", 8))
    return;
  bundle.size = fread(bundle.code, 1, sizeof bundle.code, fopen(getenv("KERNELS"), "r"));
  modules = __hipRegisterFatBinary(&wrapper);
  __hipRegisterFunction(modules, &scale_stub, "_Z5scaleIfEvPT_", "_Z5scaleIfEvPT_", -1, 0, 0, 0, 0, 0);
  __hipRegisterFunction(modules, &spin_stub, "spin", "spin", -1, 0, 0, 0, 0, 0);
}

static __attribute__((destructor)) void unregister_kernels(void) {
  if (modules)
    __hipUnregisterFatBinary(modules);
}

/* scale<<<dim3(2, 3, 4), dim3(64, 2, 1), 512, stream>>>(nullptr) */
SCENARIO(compiled_launch) {
  Dimensions grid, block;
  size_t shared;
  Stream stream = new_stream();
  void *values = NULL;
  CHECK(__hipPushCallConfiguration((Dimensions){2, 3, 4}, (Dimensions){64, 2, 1}, 512, stream));
  CHECK(__hipPopCallConfiguration(&grid, &block, &shared, &stream));
  CHECK(hipLaunchKernel(&scale_stub, grid, block, (void *[]){&values}, shared, stream));
  CHECK(hipStreamSynchronize(stream));
  printf("%p\n", (void *)stream);
}

/* Prints the milliseconds that HIP gives for a launch of 50 ms, whose stop event is waited for. */
SCENARIO(compiled_timed_launch) {
  Stream stream = new_stream(), waiter = new_stream();
  Event start = new_event(), stop = new_event();
  Dimensions one = {1, 1, 1};
  unsigned microseconds = 50000;
  float elapsed;
  volatile unsigned *flag = hold(load_kernels(), stream);
  CHECK(hipExtLaunchKernel(&spin_stub, one, one, (void *[]){&microseconds}, 0, stream, start, stop, 0));
  CHECK(hipStreamWaitEvent(waiter, stop, 0));
  *flag = 1;
  CHECK(hipDeviceSynchronize() || hipEventElapsedTime(&elapsed, start, stop));
  printf("%f\n", elapsed);
}

static void *stop_range(void *id) {
  roctxRangeStop(*(uint64_t *)id);
  return NULL;
}

SCENARIO(markers) {
  roctxMarkA("before HIP");
  CHECK(roctxRangePushA("outer") != 0);
  Module module = load_kernels();
  uint64_t id = roctxRangeStartA("across \"threads\"");
  roctxMarkA("mark");
  launch(kernel(module, "produce"), NULL, 0);
  CHECK(roctxRangePushA("inner") != 1);
  launch(kernel(module, "consume"), NULL, 0);
  usleep(150000);
  CHECK(roctxRangePop() != 1);
  pthread_t thread;
  CHECK(pthread_create(&thread, NULL, stop_range, &id) || pthread_join(thread, NULL));
  CHECK(roctxRangePop() != 0 || roctxRangePop() >= 0);
  roctxRangePushA("unclosed");
  CHECK(hipDeviceSynchronize());
}

/* As Python's ctypes calls ROCTx. */
SCENARIO(markers_by_handle) {
  void *library = dlopen("libroctx64.so.4", RTLD_NOW | RTLD_LOCAL);
  Module module = load_kernels();
  ((int (*)(const char *))dlsym(library, "roctxRangePushA"))("by handle");
  if (roctxMarkA)
    roctxMarkA("by name");
  launch(kernel(module, "produce"), NULL, 0);
  ((int (*)(void))dlsym(library, "roctxRangePop"))();
  CHECK(hipDeviceSynchronize());
}

/* NUMBER of produce, one consume while paused, and one spin. */
SCENARIO(paused_in_the_middle) {
  Module module = load_kernels();
  Function produce = kernel(module, "produce");
  for (int i = 0; i < numbers[0]; i++)
    launch(produce, NULL, 0);
  CHECK(roctxProfilerPause(0));
  launch(kernel(module, "consume"), NULL, 0);
  CHECK(roctxProfilerResume(0));
  launch(kernel(module, "spin"), NULL, 0);
  CHECK(hipDeviceSynchronize());
}

/* On each of two GPUs: `produce` on the null stream, `consume` on the thread's own, and a fill that
 * was compiled for per-thread streams. */
SCENARIO(default_streams) {
  Stream per_thread = (Stream)2;
  for (int gpu = 0; gpu < 2; gpu++) {
    void *memory;
    CHECK(hipSetDevice(gpu) || hipMalloc(&memory, 1 << 20));
    Module module = load_kernels();
    launch(kernel(module, "produce"), NULL, 0);
    launch(kernel(module, "consume"), per_thread, 0);
    CHECK(hipMemsetAsync_spt(memory, 0, 1 << 20, NULL) || hipStreamSynchronize_spt(NULL));
    CHECK(hipDeviceSynchronize());
  }
}

typedef struct {
  int x, y, z, w, kind;
} Channels;
Channels hipCreateChannelDesc(int, int, int, int, int);

/* A call that fails, and one that returns a struct. */
SCENARIO(results) {
  enum { OUT_OF_MEMORY = 2 };
  void *memory;
  CHECK(hipMalloc(&memory, 1ul << 60) != OUT_OF_MEMORY || hipGetLastError() != OUT_OF_MEMORY);
  Channels channels = hipCreateChannelDesc(8, 16, 24, 32, 1);
  CHECK(channels.x != 8 || channels.w != 32 || channels.kind != 1);
}

/* NUMBER times, NUMBER launches and a synchronisation. */
SCENARIO(bursts) {
  Function spin = kernel(load_kernels(), "spin");
  Stream stream = new_stream();
  for (int round = 0; round < numbers[0]; round++) {
    for (int i = 0; i < numbers[1]; i++)
      launch(spin, stream, i ? 0 : 2000);
    CHECK(hipStreamSynchronize(stream));
  }
}

/* Stream 1 is held, and stream 2 waits for it before `consume`. The program then waits for stream 2,
 * until a line on stdin opens the gate. */
static void *open_on_input(void *flag) {
  getchar();
  *(volatile unsigned *)flag = 1;
  return NULL;
}

SCENARIO(hang) {
  pthread_t thread;
  Module module = load_kernels();
  Stream held = new_stream(), waiter = new_stream();
  launch(kernel(module, "produce"), held, 0);
  CHECK(pthread_create(&thread, NULL, open_on_input, (void *)hold(module, held)));
  record_and_wait(new_event(), held, waiter);
  launch(kernel(module, "consume"), waiter, 0);
  printf("%d\n", getpid());
  CHECK(hipStreamSynchronize(waiter));
}

static int print_operation(uint32_t domain, uint32_t operation, void *data) {
  return printf("%u %u\n", domain, operation), (void)data, 0;
}

/* Another tool listens to ROCTx, and prints each operation that it hears of. */
SCENARIO(markers_with_a_listener) {
  void *library = dlopen("libroctx64.so.4", RTLD_NOW | (numbers[0] ? RTLD_GLOBAL : RTLD_LOCAL));
  ((void (*)(void *))dlsym(library, "roctxRegisterTracerCallback"))(print_operation);
  Module module = load_kernels();
  roctxMarkA("mark");
  CHECK(roctxRangePushA("pushed") != 0);
  launch(kernel(module, "produce"), NULL, 0);
  CHECK(roctxRangePop() != 0);
  roctxRangeStop(roctxRangeStartA("started"));
  CHECK(hipDeviceSynchronize());
}
