/* The little of HIP that these programs use, declared here so that they build without its headers,
 * and helpers to launch the kernels of kernels.hip. KERNELS names their code object. */
#pragma once
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct Stream *Stream;
typedef struct Event *Event;
typedef struct Module *Module;
typedef struct Function *Function;

int hipSetDevice(int);
int hipDeviceSynchronize(void);
int hipHostMalloc(void *, size_t, unsigned);
int hipModuleLoad(Module *, const char *);
int hipModuleGetFunction(Function *, Module, const char *);
int hipModuleLaunchKernel(Function, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                          unsigned, Stream, void **, void **);
int hipStreamCreate(Stream *);
int hipStreamSynchronize(Stream);
int hipStreamWaitEvent(Stream, Event, unsigned);
int hipEventCreate(Event *);
int hipEventRecord(Event, Stream);
int hipEventSynchronize(Event);

#define CHECK(call)                                                                                \
  do {                                                                                             \
    int failure = (call);                                                                          \
    if (failure) {                                                                                 \
      fprintf(stderr, "%s:%d: %s gave %d\n", __FILE__, __LINE__, #call, failure);                  \
      exit(70);                                                                                    \
    }                                                                                              \
  } while (0)

static inline Module load_kernels(void) {
  Module module;
  CHECK(hipModuleLoad(&module, getenv("KERNELS")));
  return module;
}

static inline Function kernel(Module module, const char *name) {
  Function function;
  CHECK(hipModuleGetFunction(&function, module, name));
  return function;
}

static inline void launch(Function function, Stream stream, uint64_t argument) {
  void *arguments[] = {&argument};
  CHECK(hipModuleLaunchKernel(function, 1, 1, 1, 64, 1, 1, 0, stream, arguments, NULL));
}

static inline Stream new_stream(void) {
  Stream stream;
  CHECK(hipStreamCreate(&stream));
  return stream;
}

static inline Event new_event(void) {
  Event event;
  CHECK(hipEventCreate(&event));
  return event;
}

/* Keeps `stream` busy until the host sets the flag that this returns. */
static inline volatile unsigned *hold(Module module, Stream stream) {
  unsigned *flag;
  CHECK(hipHostMalloc(&flag, sizeof *flag, 0));
  *flag = 0;
  launch(kernel(module, "gate"), stream, (uintptr_t)flag);
  return flag;
}
