/* Controls rocpd's capture agent from inside the traced program. Link with -lrocpd_agent.
 * `rocpd trace --export-agent DIR` writes this header and that library.
 * Every function may be called from any thread. */
#ifndef ROCPD_H
#define ROCPD_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { ROCPD_OK = 0, ROCPD_INVALID = 1, ROCPD_TOO_LATE = 2, ROCPD_INCOMPLETE = 3 };

/* Kinds of activity. Combine them with | to subscribe. */
enum {
  ROCPD_CALL = 1,   /* of HIP, HSA or RCCL */
  ROCPD_MARKER = 2, /* a ROCTx mark, or one end of a range */
  ROCPD_DISPATCH = 4,
  ROCPD_COPY = 8,
  ROCPD_BARRIER = 16,
  ROCPD_EVENT_RECORD = 32,
  ROCPD_EVENT_WAIT = 64, /* only for an event that was still pending */
  ROCPD_ALLOCATION = 128,
  ROCPD_ALL = 255
};

enum { ROCPD_ENTER = 0, ROCPD_EXIT = 1, ROCPD_COMPLETE = 2 };

/* Fields that do not apply to a kind are 0. Times are nanoseconds of CLOCK_BOOTTIME. */
typedef struct {
  uint32_t kind;
  uint32_t phase;
  const char *name;  /* the function, demangled kernel, message or operation; never NULL */
  uint64_t stack_id; /* shared by a call and the GPU work that it submits */
  uint64_t start_ns;
  uint64_t end_ns;
  uint64_t handle; /* the hipEvent_t, or the address allocated, freed or copied to */
  uint64_t bytes;
  uint32_t thread;
  uint32_t agent; /* the driver's node id; UINT32_MAX for a free */
  uint32_t queue;
  uint32_t stream;
  uint32_t source_queue; /* where the event was recorded */
} rocpd_activity_t;

/* The activities and their names are valid until it returns. It must not call HIP or HSA. */
typedef void (*rocpd_receiver_t)(const rocpd_activity_t *activities, size_t count, void *data);

/* Overrides one of the ROCPD_TRACE_* variables. It is ROCPD_TOO_LATE once the program has
 * started HIP or HSA, set a marker or flushed. */
int rocpd_configure(const char *name, const char *value);

/* Resume and pause collecting. Both return at once; work that is under way is still recorded. */
void rocpd_start(void);
void rocpd_stop(void);

/* Waits until all that has finished has reached the subscribers and the database. It is
 * ROCPD_INCOMPLETE if that takes over 10 s, if nothing writes the database, and in a receiver. */
int rocpd_flush(void);

/* Delivers one activity at a time: calls and ranges at ROCPD_ENTER and ROCPD_EXIT on their own
 * thread, and GPU work at ROCPD_COMPLETE on the agent's. Returns 0 if 16 are subscribed. */
uint64_t rocpd_subscribe_callback(uint32_t kinds, rocpd_receiver_t receiver, void *data);

/* Delivers batches on the agent's thread, so it never holds up the program. */
uint64_t rocpd_subscribe_buffered(uint32_t kinds, rocpd_receiver_t receiver, void *data);

/* Delivers what has finished, and ends a subscription. When it returns, the receiver is not
 * running and will not run again. Called from a receiver, it only keeps it from being called anew. */
int rocpd_unsubscribe(uint64_t subscription);

#ifdef __cplusplus
}
#endif

#endif
