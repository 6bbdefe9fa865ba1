/* compile_kernels TARGET < source > code object. hiprtc needs no device. */
#include "hip.h"

int hiprtcCreateProgram(void **, const char *, const char *, int, const char **, const char **);
int hiprtcCompileProgram(void *, int, const char **);
int hiprtcGetCodeSize(void *, size_t *);
int hiprtcGetCode(void *, char *);

int main(int argc, char **argv) {
  static char source[1 << 16], option[64];
  CHECK(argc != 2 || !fread(source, 1, sizeof source - 1, stdin));
  snprintf(option, sizeof option, "--offload-arch=%s", argv[1]);
  void *program;
  size_t size;
  CHECK(hiprtcCreateProgram(&program, source, "kernels.hip", 0, NULL, NULL));
  CHECK(hiprtcCompileProgram(program, 1, (const char *[]){option}));
  CHECK(hiprtcGetCodeSize(program, &size));
  char *code = malloc(size);
  CHECK(hiprtcGetCode(program, code));
  return fwrite(code, 1, size, stdout) != size;
}
