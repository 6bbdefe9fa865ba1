/* Built as distributions build HIP. With REGISTERS it offers its tables as AMD's builds do, and with
 * OPAQUE it does neither. NEWER_HIP in the environment gives it more functions than any release. */
#include "stand_in_hip.h"

#include <stdint.h>
#include <stdlib.h>

typedef uint64_t Word;
typedef int (*Slot)();
typedef struct {
  Word bytes;
  Slot slots[600];
} Table;

void (*stand_in_body)(void);
int stand_in_result;

int rocprofiler_register_library_api_table(const char *, void *, uint32_t, Table **, Word, Word *)
    __attribute__((weak));

static int run_body(void) {
  if (stand_in_body)
    stand_in_body();
  return stand_in_result;
}

static Table *fill(Table *table, const char *name, Word slots) {
  if (table->bytes)
    return table;
  table->bytes = 8 + 8 * slots;
  for (Word slot = 0; slot < slots; slot++)
    table->slots[slot] = run_body;
#ifdef REGISTERS
  if (rocprofiler_register_library_api_table)
    rocprofiler_register_library_api_table(name, NULL, 70204, &table, 1, &(Word){0});
#endif
  return (void)name, table;
}

static __attribute__((noipa)) Table *runtime(void) {
  static Table table;
  return table.bytes ? &table : fill(&table, "hip", getenv("NEWER_HIP") ? 600 : 506);
}

static __attribute__((noipa)) Table *compiler(void) {
  static Table table;
  return fill(&table, "hip_compiler", 9);
}

#if defined(OPAQUE) || defined(REGISTERS)
static __attribute__((noipa)) Slot slot_of(Table *(*table)(void), int slot) { return table()->slots[slot]; }
#define SLOT(table, slot) slot_of(table, slot)
#else
#define SLOT(table, slot) table()->slots[slot]
#endif

#define CALL(table, slot, types, ...) return ((int(*) types)SLOT(table, slot))(__VA_ARGS__)

const char *hipApiName(void) { return "unknown"; }
int __hipRegisterFatBinary(Word data) { CALL(compiler, 2, (Word), data); }
int __hipUnregisterFatBinary(Word modules) { CALL(compiler, 8, (Word), modules); }
int hipDeviceSynchronize(void) { CALL(runtime, 66, (void)); }
int hipEventRecord(Word event, Word stream) { CALL(runtime, 81, (Word, Word), event, stream); }
int hipGetLastError(void) { CALL(runtime, 109, (void)); }
int hipMalloc(Word result, Word bytes) { CALL(runtime, 215, (Word, Word), result, bytes); }
int hipStreamSynchronize(Word stream) { CALL(runtime, 346, (Word), stream); }
int hipStreamWaitEvent(Word stream, Word event, Word flags) { CALL(runtime, 348, (Word, Word, Word), stream, event, flags); }

int hipModuleLaunchKernel(Word function, Word x, Word y, Word z, Word width, Word height, Word depth, Word shared,
                          Word stream, Word arguments, Word extra) {
  return SLOT(runtime, 308)(function, x, y, z, width, height, depth, shared, stream, arguments, extra);
}
