/* Programs whose call stacks are recorded. It is built with debug information, and optimised. */
#include <alloca.h>
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "scenarios.h"

int hipMalloc(void *, size_t);
int hipFree(void *);
int hipMemcpyAsync(void *, const void *, size_t, int, Stream);

/* Makes a call, and prints its function and line. */
#define AT(function, ...) CHECK((printf("%s %d\n", #function, __LINE__), function(__VA_ARGS__)))
#define APART __attribute__((noipa))

static inline __attribute__((always_inline)) void inlined(Function function, Stream stream) {
  AT(hipModuleLaunchKernel, function, 1, 1, 1, 64, 1, 1, 0, stream, (void *[]){&function}, NULL);
}

static APART void step(Function function, Stream stream) { inlined(function, stream); }

/* Each kind of call that has a stack. The launch is repeated NUMBER times. */
SCENARIO(each_kind) {
  enum { BYTES = 4 << 20, TO_DEVICE = 1 };
  Function produce = kernel(load_kernels(), "produce");
  Stream stream = new_stream(), other = new_stream();
  Event event = new_event();
  void *device, *host;
  AT(hipMalloc, &device, BYTES);
  AT(hipHostMalloc, &host, BYTES, 0);
  AT(hipMemcpyAsync, device, host, BYTES, TO_DEVICE, stream);
  for (volatile int i = 0; i < numbers[0]; i++)
    step(produce, stream);
  AT(hipEventRecord, event, stream);
  AT(hipStreamWaitEvent, other, event, 0);
  AT(hipStreamSynchronize, other);
  AT(hipFree, device);
}

static APART void synchronise(void) { CHECK(hipDeviceSynchronize()); }

static APART void realigned(size_t bytes) {
  __attribute__((aligned(256))) char fixed[256];
  __asm__ volatile("" : : "r"(fixed), "r"(alloca(bytes)));
  synchronise();
}

static APART void recurse(int depth) {
  depth ? recurse(depth - 1) : synchronise();
  __asm__ volatile("");
}

/* Each calls its argument. Their unwind tables lead far beyond the stack, to a wild frame pointer,
 * and back to the same frame. */
#define LIAR(name, setup)                                                                          \
  void name(void (*)(void));                                                                       \
  __asm__(".pushsection .text\n.type " #name ", @function\n" #name ":\n.cfi_startproc\npush %rbp\n" setup        \
          "\ncall *%rdi\npop %rbp\nret\n.cfi_endproc\n.size " #name ", . - " #name "\n.popsection")
LIAR(too_far, ".cfi_def_cfa_offset 0x7ffffff0");
LIAR(wild_pointer, "mov $-64, %rbp\n.cfi_def_cfa %rbp, 16");
LIAR(in_a_circle, ".cfi_def_cfa_offset 0");

static void on_signal(int number) { (void)number, synchronise(); }
static void *in_thread(void *unused) { return synchronise(), unused; }

/* Synchronises from ten places that are hard to unwind, in the order of the test's list. */
SCENARIO(hard_stacks) {
  static char other_stack[1 << 20];
  CHECK(hipSetDevice(0));
  realigned(numbers[0]);
  pthread_t thread;
  CHECK(pthread_create(&thread, NULL, in_thread, NULL) || pthread_join(thread, NULL));
  recurse(5000);
  too_far(synchronise), wild_pointer(synchronise), in_a_circle(synchronise);

  /* push %rbp; call *%rdi; pop %rbp; ret */
  void *made = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  ((void (*)(void (*)(void)))memcpy(made, "\x55\xff\xd7\x5d\xc3", 5))(synchronise);

  struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_ONSTACK};
  CHECK(sigaction(SIGUSR1, &action, NULL) || raise(SIGUSR1));
  stack_t stack = {.ss_sp = other_stack, .ss_size = sizeof other_stack};
  CHECK(sigaltstack(&stack, NULL) || raise(SIGUSR1));

  ucontext_t here, fiber;
  getcontext(&fiber);
  fiber.uc_stack = stack, fiber.uc_link = &here;
  makecontext(&fiber, synchronise, 0);
  CHECK(swapcontext(&here, &fiber));
}

/* Loads ./0.so, ./1.so and so on up to NUMBER, each in the place of the last, and synchronises through it. */
SCENARIO(libraries) {
  CHECK(hipSetDevice(0));
  for (volatile int i = 0; i < numbers[0]; i++) {
    char path[32];
    sprintf(path, "./%d.so", i);
    void *library = dlopen(path, RTLD_NOW);
    CHECK(!library);
    ((void (*)(void (*)(void)))dlsym(library, "enter"))(synchronise);
    CHECK(dlclose(library));
  }
}
