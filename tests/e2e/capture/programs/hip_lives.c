/* HIP programs that live and end in awkward ways. Most first finish NUMBER kernels. */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "scenarios.h"

static Function produce;
static Stream stream;

static void work(long kernels) {
  if (!produce)
    produce = kernel(load_kernels(), "produce"), stream = new_stream();
  for (long i = 0; i < kernels; i++)
    launch(produce, stream, 0);
  CHECK(hipStreamSynchronize(stream));
}

/* Lets the test act, and waits until it closes stdin. */
static void hand_over(void) {
  printf("%d\n", getpid());
  for (char byte; read(0, &byte, 1) != 0;) {
  }
}

SCENARIO(exits) {
  work(numbers[0]);
  exit(numbers[1]);
}

/* As Python's workers end; and before that, as a child that fails to exec does. */
SCENARIO(quits) {
  work(0);
  if (!vfork())
    _exit(1);
  usleep(20000);
  work(numbers[0]);
  _exit(numbers[1]);
}

SCENARIO(vanishes) {
  work(numbers[0]);
  usleep(500000);
  syscall(SYS_exit_group, numbers[1]);
}

SCENARIO(waits) {
  if (roctxRangePushA)
    roctxRangePushA("whole run");
  work(numbers[0]);
  hand_over();
  work(numbers[1]);
}

/* Prints how many kernels have finished, and when, for as long as it lives. */
SCENARIO(runs_on) {
  work(0);
  Stream other = new_stream();
  Event event = new_event();
  printf("%d\n", getpid());
  for (long done = 20;; done += 20) {
    roctxRangePushA("step");
    for (int i = 0; i < 10; i++)
      launch(produce, other, 0);
    CHECK(hipEventRecord(event, other) || hipStreamWaitEvent(stream, event, 0));
    work(10);
    roctxRangePop();
    printf("%ld %lu\n", done, clock_ns(CLOCK_BOOTTIME));
    usleep(1000);
  }
}

static void raise_again(int number) {
  signal(number, SIG_DFL);
  raise(number);
}

SCENARIO(aborts) {
  setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
  signal(SIGABRT, raise_again);
  work(numbers[0]);
  usleep(500000);
  abort();
}

static volatile sig_atomic_t interrupts;
static void count(int number) { interrupts += number == SIGINT; }

/* Exits with the number of interrupts that it has had. */
SCENARIO(counts_interrupts) {
  signal(SIGINT, count);
  work(numbers[0]);
  hand_over();
  exit(interrupts);
}

/* Has a child that ignores SIGINT, and lives until stdin closes. */
SCENARIO(leaves_a_child) {
  work(numbers[0]);
  signal(SIGINT, SIG_IGN);
  if (!fork()) {
    close(1), close(2);
    hand_over();
    exit(0);
  }
  signal(SIGINT, SIG_DFL);
  if (numbers[1])
    hand_over();
}

/* One forked child is terminated, and one exits through its inherited handlers. */
SCENARIO(forks) {
  work(numbers[0]);
  int status;
  pid_t child = fork();
  while (!child)
    pause();
  CHECK(kill(child, SIGTERM) || waitpid(child, &status, 0) != child || WTERMSIG(status) != SIGTERM);
  if (!fork())
    exit(5);
  CHECK(wait(&status) < 0 || WEXITSTATUS(status) != 5);
  work(numbers[0]);
}

/* A marker starts the agent, and then a forked child is the first to use the GPU. */
SCENARIO(forks_early) {
  int status;
  roctxMarkA("parent");
  if (!fork())
    return work(numbers[0]);
  CHECK(wait(&status) < 0 || status);
}

static void work_once_more(void) { work(1); }

static void *work_until_exit(void *unused) {
  for (;;)
    roctxMarkA("still here"), usleep(100);
  return unused;
}

/* As a global destructor does, and with a thread that never stops. */
SCENARIO(works_at_exit) {
  pthread_t thread;
  work(numbers[0]);
  atexit(work_once_more);
  CHECK(pthread_create(&thread, NULL, work_until_exit, NULL));
}

/* Puts a file of its own at every descriptor that is not the device's, as a daemon might. */
SCENARIO(reuses_descriptors) {
  roctxMarkA("before");
  int own = open("own", O_CREAT | O_WRONLY, 0600);
  for (int descriptor = 3; descriptor < 64; descriptor++)
    dup2(own, descriptor);
  usleep(100000);
  work(numbers[0]);
}

SCENARIO(marks) {
  for (long i = 0; i < numbers[0]; i++)
    roctxMarkA("one of very many marks, each with a message that is long enough to fill some room");
  puts("done");
}

/* A mark every millisecond, NUMBER times. */
SCENARIO(ticks) {
  for (int i = 0; i < numbers[0]; i++)
    roctxMarkA("tick"), usleep(1000);
}
