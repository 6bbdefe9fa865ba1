/* HSA programs, which build their own packets. */
#include <fcntl.h>
#include <hsa/hsa.h>
#include <hsa/hsa_ext_amd.h>
#include <pthread.h>

#include "scenarios.h"
#include "stand_in_hip.h"

typedef hsa_kernel_dispatch_packet_t Packet;
static const hsa_signal_t NONE;
static hsa_agent_t cpu, gpu;
static hsa_executable_t executable;
static uint64_t produce, gate, spin;

static hsa_status_t note_agent(hsa_agent_t agent, void *unused) {
  hsa_device_type_t type;
  CHECK(hsa_agent_get_info(agent, HSA_AGENT_INFO_DEVICE, &type));
  *(type == HSA_DEVICE_TYPE_GPU ? &gpu : &cpu) = agent;
  return (void)unused, HSA_STATUS_SUCCESS;
}

static uint64_t kernel_object(const char *name) {
  hsa_executable_symbol_t symbol;
  uint64_t object;
  CHECK(hsa_executable_get_symbol_by_name(executable, name, &gpu, &symbol));
  CHECK(hsa_executable_symbol_get_info(symbol, HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT, &object));
  return object;
}

static void start(void) {
  hsa_code_object_reader_t reader;
  CHECK(hsa_init() || hsa_iterate_agents(note_agent, NULL));
  CHECK(hsa_code_object_reader_create_from_file(open(getenv("KERNELS"), O_RDONLY), &reader));
  CHECK(hsa_executable_create_alt(HSA_PROFILE_BASE, HSA_DEFAULT_FLOAT_ROUNDING_MODE_DEFAULT, "", &executable));
  CHECK(hsa_executable_load_agent_code_object(executable, gpu, reader, "", NULL));
  CHECK(hsa_executable_freeze(executable, ""));
  produce = kernel_object("produce.kd"), gate = kernel_object("gate.kd"), spin = kernel_object("spin.kd");
}

static hsa_queue_t *new_queue(uint32_t size) {
  hsa_queue_t *queue;
  CHECK(hsa_queue_create(gpu, size, HSA_QUEUE_TYPE_MULTI, NULL, NULL, 0, 0, &queue));
  return queue;
}

static hsa_signal_t new_signal(int64_t value) {
  hsa_signal_t signal;
  CHECK(hsa_signal_create(value, 0, NULL, &signal));
  return signal;
}

static void await(hsa_signal_t signal) {
  while (hsa_signal_load_scacquire(signal) > 0)
    usleep(50);
}

/* The grid's width lets a test tell the dispatches apart. */
static Packet dispatch(uint64_t kernel, const void *arguments, uint32_t width, hsa_signal_t done) {
  return (Packet){.header = HSA_PACKET_TYPE_KERNEL_DISPATCH | 1 << HSA_PACKET_HEADER_BARRIER,
                  .setup = 1,
                  .workgroup_size_x = 1, .workgroup_size_y = 1, .workgroup_size_z = 1,
                  .grid_size_x = width, .grid_size_y = 1, .grid_size_z = 1,
                  .kernel_object = kernel,
                  .kernarg_address = (void *)arguments,
                  .completion_signal = done};
}

static Packet barrier(hsa_signal_t after, hsa_signal_t done) {
  union {
    hsa_barrier_and_packet_t barrier;
    Packet packet;
  } both = {{.header = HSA_PACKET_TYPE_BARRIER_AND | 1 << HSA_PACKET_HEADER_BARRIER,
             .dep_signal = {after},
             .completion_signal = done}};
  return both.packet;
}

/* One reservation and one ring of the doorbell. */
static void submit_all(hsa_queue_t *queue, const Packet *packets, uint64_t count) {
  uint64_t first = hsa_queue_add_write_index_relaxed(queue, count);
  while (first + count - hsa_queue_load_read_index_scacquire(queue) > queue->size)
    usleep(50);
  for (uint64_t i = 0; i < count; i++) {
    char *slot = (char *)queue->base_address + (first + i) % queue->size * sizeof(Packet);
    memcpy(slot + 4, (const char *)&packets[i] + 4, sizeof(Packet) - 4);
    __atomic_store_n((uint32_t *)slot, packets[i].header | packets[i].setup << 16, __ATOMIC_RELEASE);
  }
  hsa_signal_store_screlease(queue->doorbell_signal, first + count - 1);
}

static void submit(hsa_queue_t *queue, Packet packet) { submit_all(queue, &packet, 1); }

static void finish(hsa_queue_t *queue) {
  hsa_signal_t done = new_signal(1);
  submit(queue, barrier(NONE, done));
  await(done);
  CHECK(hsa_signal_destroy(done));
}

static unsigned is_open;
static unsigned *const gate_arguments = &is_open;

static void open_gate(void) { __atomic_store_n(&is_open, 1, __ATOMIC_RELEASE); }

/* Batches of mixed packets, each across the end of the ring. Prints the number of kernels. */
SCENARIO(batches) {
  enum { RING = 4096 };
  static Packet packets[RING];
  static hsa_signal_t signals[RING];
  start();
  hsa_queue_t *queue = new_queue(RING);
  uint32_t kernels = 0;
  for (int i = 0; i < RING; i += 7)
    signals[i] = new_signal(0);
  for (const int *size = (const int[]){1, 255, 256, 257, 4096, 0}; *size; size++) {
    while ((hsa_queue_load_write_index_relaxed(queue) + *size / 2) % RING)
      submit(queue, dispatch(produce, NULL, ++kernels, NONE));
    for (int i = 0; i < *size; i++) {
      if (signals[i].handle)
        hsa_signal_store_relaxed(signals[i], 1);
      packets[i] = i % 5 == 4 ? barrier(NONE, signals[i]) : dispatch(produce, NULL, ++kernels, signals[i]);
    }
    submit_all(queue, packets, *size);
    finish(queue);
    for (int i = 0; i < *size; i += 7)
      CHECK(hsa_signal_load_relaxed(signals[i]) != 0);
  }
  printf("%u\n", kernels);
}

enum { THREADS = 8, QUEUES = 64 };
static hsa_queue_t *queues[QUEUES];
static hsa_signal_t links[QUEUES];
static pthread_barrier_t round_barrier;

/* In each round every queue waits for the next, so they finish in the reverse of their order. */
static void *feed_chain(void *thread) {
  for (long round = 0; round < numbers[0]; round++) {
    for (long i = (long)thread; i < QUEUES; i += THREADS)
      hsa_signal_silent_store_relaxed(links[i], 1);
    pthread_barrier_wait(&round_barrier);
    for (long i = (long)thread; i < QUEUES; i += THREADS) {
      submit(queues[i], barrier(i + 1 < QUEUES ? links[i + 1] : NONE, NONE));
      for (long left = numbers[1]; left > 0; left--)
        submit(queues[i], dispatch(produce, NULL, 1, left == 1 ? links[i] : NONE));
    }
    await(links[0]);
    pthread_barrier_wait(&round_barrier);
  }
  return NULL;
}

/* NUMBER rounds of NUMBER kernels on each of 64 queues, from 8 threads. */
SCENARIO(chain) {
  pthread_t threads[THREADS];
  start();
  pthread_barrier_init(&round_barrier, NULL, THREADS);
  for (int i = 0; i < QUEUES; i++)
    queues[i] = new_queue(1024), links[i] = new_signal(0);
  for (long i = 0; i < THREADS; i++)
    CHECK(pthread_create(&threads[i], NULL, feed_chain, (void *)i));
  for (int i = 0; i < THREADS; i++)
    CHECK(pthread_join(threads[i], NULL));
}

/* One kernel lasts while NUMBER bursts of 1,024 pass on another queue, and until stdin closes. */
SCENARIO(bursts_beside_a_long_kernel) {
  start();
  hsa_queue_t *slow = new_queue(64), *fast = new_queue(2048);
  submit(slow, dispatch(gate, &gate_arguments, 1, NONE));
  for (long burst = 0; burst < numbers[0]; burst++) {
    for (int i = 0; i < 1024; i++)
      submit(fast, dispatch(produce, NULL, 1, NONE));
    finish(fast);
  }
  printf("%d\n", getpid());
  getchar();
  open_gate();
  finish(slow);
}

/* Three kernels, of 10, 20 and 30 ms, count one signal down; a barrier waits for that. */
SCENARIO(shared_signal) {
  static const unsigned microseconds[] = {10000, 20000, 30000};
  start();
  hsa_queue_t *queue = new_queue(64), *waiter = new_queue(64);
  hsa_signal_t shared = new_signal(3);
  submit(queue, dispatch(gate, &gate_arguments, 9, NONE));
  for (int i = 0; i < 3; i++)
    submit(queue, dispatch(spin, &microseconds[i], i + 1, shared));
  submit(waiter, barrier(shared, NONE));
  open_gate();
  finish(waiter), finish(queue);
  CHECK(hsa_signal_load_relaxed(shared) != 0);
}

/* One signal is reused the moment that it falls, by each kind of operation. */
SCENARIO(reused_signal) {
  static const unsigned microseconds = 200;
  start();
  hsa_queue_t *queue = new_queue(64);
  hsa_signal_t signal = new_signal(0);
  for (int i = 0; i < 200; i++) {
    switch (i % 5) {
    case 0: hsa_signal_store_relaxed(signal, 1); break;
    case 1: hsa_signal_add_relaxed(signal, 1); break;
    case 2: hsa_signal_exchange_relaxed(signal, 1); break;
    case 3: hsa_signal_cas_relaxed(signal, 0, 1); break;
    default: CHECK(hsa_signal_destroy(signal)); signal = new_signal(1);
    }
    submit(queue, dispatch(spin, &microseconds, 1, signal));
    await(signal);
  }
}

static hsa_status_t note_region(hsa_region_t region, void *first) {
  return *(hsa_region_t *)first = region, HSA_STATUS_INFO_BREAK;
}

/* Two copies count one signal down. */
SCENARIO(shared_copy_signal) {
  hsa_region_t host, device;
  char *from, *to;
  start();
  hsa_agent_iterate_regions(cpu, note_region, &host), hsa_agent_iterate_regions(gpu, note_region, &device);
  CHECK(hsa_memory_allocate(host, 8192, (void **)&from) || hsa_memory_allocate(device, 8192, (void **)&to));
  hsa_signal_t shared = new_signal(2);
  CHECK(hsa_amd_memory_async_copy(to, gpu, from, cpu, 1000, 0, NULL, shared));
  CHECK(hsa_amd_memory_async_copy(to + 4096, gpu, from, cpu, 2000, 0, NULL, shared));
  await(shared);
}

/* NUMBER lives of the runtime, each ending with a kernel still running. Prints their queues. */
SCENARIO(restarts) {
  for (int life = 0; life < numbers[0]; life++) {
    start();
    hsa_queue_t *queue = new_queue(64);
    submit(queue, dispatch(produce, NULL, 1, NONE));
    finish(queue);
    printf("%p\n", (void *)queue);
    submit(queue, dispatch(gate, &gate_arguments, 1, NONE));
    CHECK(hsa_queue_create(gpu, 3, HSA_QUEUE_TYPE_MULTI, NULL, NULL, 0, 0, &queue) == 0);
    CHECK(hsa_queue_destroy(queue) || hsa_shut_down());
  }
}

static hsa_queue_t *recorder, *waiter;
static hsa_signal_t recorded;

static void submit_gate(void) { submit(recorder, dispatch(gate, &gate_arguments, 1, NONE)); }
static void submit_record(void) { submit(recorder, barrier(NONE, recorded)); }

static void submit_wait_and_kernel(void) {
  submit(waiter, barrier(recorded, NONE));
  submit(waiter, dispatch(produce, NULL, 1, NONE));
}

/* The stand-in's calls, where the record and the wait submit nothing and `last` does it all. */
static void record_twice_and_wait(void (*last)(void)) {
  Event event = (Event)0xe0;
  Stream first = (Stream)0xa0, second = (Stream)0xb0;
  start();
  recorder = new_queue(64), waiter = new_queue(64), recorded = new_signal(1);
  stand_in_body = submit_gate, launch(NULL, first, 0);
  stand_in_body = submit_record, hipEventRecord(event, first);
  stand_in_body = NULL, hipEventRecord(event, first), hipStreamWaitEvent(second, event, 0);
  stand_in_body = last, launch(NULL, second, 0);
  open_gate();
  finish(waiter);
}

/* What newer HIPs do: two records share a barrier, and a wait is put off until the next launch. */
SCENARIO(shared_record_and_postponed_wait) { record_twice_and_wait(submit_wait_and_kernel); }

static void submit_kernel_that_waits(void) {
  Packet packet = dispatch(produce, NULL, 1, NONE);
  packet.header = HSA_PACKET_TYPE_VENDOR_SPECIFIC | 1 << HSA_PACKET_HEADER_BARRIER;
  packet.setup = 3, packet.reserved2 = recorded.handle;
  submit(waiter, packet);
}

/* The same on gfx1250, whose dispatch carries the wait. */
SCENARIO(wait_within_a_dispatch) { record_twice_and_wait(submit_kernel_that_waits); }

/* Each of two queues waits for a kernel that comes after the other's wait. */
SCENARIO(deadlock) {
  start();
  hsa_signal_t signals[] = {new_signal(1), new_signal(1)};
  for (int i = 0; i < 2; i++) {
    hsa_queue_t *queue = new_queue(64);
    submit(queue, barrier(signals[1 - i], NONE));
    submit(queue, dispatch(produce, NULL, 1, signals[i]));
  }
  printf("%d\n", getpid());
  getchar();
}

/* Two copies share a signal, and are held back until kernels have run before and after them. */
SCENARIO(copies_owed_a_signal) {
  hsa_region_t host, device;
  char *from, *to;
  start();
  hsa_agent_iterate_regions(cpu, note_region, &host), hsa_agent_iterate_regions(gpu, note_region, &device);
  CHECK(hsa_memory_allocate(host, 8192, (void **)&from) || hsa_memory_allocate(device, 8192, (void **)&to));
  hsa_signal_t go = new_signal(1), shared = new_signal(2), ran = new_signal(2);
  for (int i = 0; i < 2; i++)
    CHECK(hsa_amd_memory_async_copy(to + 4096 * i, gpu, from, cpu, 1000, 1, &go, shared));
  hsa_queue_t *queue = new_queue(64);
  submit(queue, dispatch(produce, NULL, 1, ran)), submit(queue, dispatch(produce, NULL, 2, ran));
  await(ran);
  usleep(100000);
  hsa_signal_store_screlease(go, 0);
  await(shared);
  finish(queue);
  CHECK(hsa_signal_load_relaxed(shared) != 0 || hsa_signal_load_relaxed(ran) != 0);
}
