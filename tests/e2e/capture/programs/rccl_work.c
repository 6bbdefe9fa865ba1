/* RCCL programs on two GPUs. The library is loaded by name, so that they build without it. */
#include <dlfcn.h>
#include <sys/wait.h>

#include "scenarios.h"

typedef struct {
  char bytes[128];
} UniqueId;
enum { FLOAT16 = 6, FLOAT32 = 7, SUM = 0 };

int hipMalloc(void *, size_t);

static int (*rccl(const char *name))() {
  void *library = dlopen("librccl.so.1", RTLD_NOW | RTLD_LOCAL);
  CHECK(!library);
  return dlsym(library, name);
}

#define RCCL(name, ...) CHECK(rccl("nccl" #name)(__VA_ARGS__))

static void *communicators[2], *in[2], *out[2];
static Stream streams[2];

static void prepare(int gpu) {
  CHECK(hipSetDevice(gpu) || hipMalloc(&in[gpu], 1 << 20) || hipMalloc(&out[gpu], 1 << 20));
  streams[gpu] = new_stream();
}

#define ON_BOTH(...)                                                                               \
  do {                                                                                             \
    RCCL(GroupStart);                                                                              \
    for (int rank = 0; rank < 2; rank++) {                                                         \
      __VA_ARGS__;                                                                                 \
    }                                                                                              \
    RCCL(GroupEnd);                                                                                \
  } while (0)

/* One thread drives both ranks: two collectives, then a send and a receive in one group. */
SCENARIO(one_process) {
  RCCL(CommInitAll, communicators, 2, NULL);
  prepare(0), prepare(1);
  ON_BOTH(RCCL(AllGather, in[rank], out[rank], 1000l, FLOAT32, communicators[rank], streams[rank]));
  ON_BOTH(RCCL(Broadcast, in[rank], out[rank], 2000l, FLOAT16, 1, communicators[rank], streams[rank]));
  ON_BOTH(RCCL(Send, in[rank], 3000l, FLOAT32, 1 - rank, communicators[rank], streams[rank]);
          RCCL(Recv, out[rank], 3000l, FLOAT32, 1 - rank, communicators[rank], streams[rank]));
  CHECK(hipStreamSynchronize(streams[0]) || hipStreamSynchronize(streams[1]));
  RCCL(CommDestroy, communicators[0]);
  RCCL(CommDestroy, communicators[1]);
}

/* A process for each rank. Each reduces on the whole communicator, and then on a split of it. */
SCENARIO(two_processes) {
  UniqueId id;
  int channel[2], status;
  CHECK(pipe(channel));
  int rank = !fork();
  if (rank == 0) {
    RCCL(GetUniqueId, &id);
    CHECK(write(channel[1], &id, sizeof id) != sizeof id);
  } else
    CHECK(read(channel[0], &id, sizeof id) != sizeof id);
  prepare(rank);
  RCCL(CommInitRank, &communicators[0], 2, id, rank);
  RCCL(CommSplit, communicators[0], 5, 1 - rank, &communicators[1], NULL);
  for (int i = 0; i < 2; i++)
    RCCL(AllReduce, in[rank], out[rank], 1000l, FLOAT32, SUM, communicators[i], streams[rank]);
  CHECK(hipStreamSynchronize(streams[rank]));
  RCCL(CommDestroy, communicators[1]);
  RCCL(CommDestroy, communicators[0]);
  CHECK(rank == 0 && (wait(&status) < 0 || status));
}
