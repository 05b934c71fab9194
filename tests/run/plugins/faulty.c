/* The real onnxruntime plug-in with faults planted in it. OPSIEVE_FAULT=KIND:OP[,KIND:OP...] makes each
 * KIND fire on the models that hold the operator OP. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "opsieve/target.h"

enum { MOST_OUTPUTS = 4096, MOST_DIMENSIONS = 64, MEGABYTE = 1 << 20 };
enum { UINT8 = 2, INT8 = 3, BOOL = 9 };

static const OpsieveTarget* real;
static OpsieveTarget faulty;
static char fault[32]; /* the kind that the loaded model has set off */
static const char* planted_error;
static OpsieveTensor altered[MOST_OUTPUTS];
static int64_t altered_shape[MOST_DIMENSIONS];
static void* altered_data[MOST_OUTPUTS];
static void* volatile kept;
static int primed; /* a "primer" has run in this process, so "stale" and "brittle" fire */

static int is(const char* kind) { return strcmp(fault, kind) == 0; }

static void choose_fault(const void* onnx, size_t size) {
  const char* plan = getenv("OPSIEVE_FAULT");
  char op[64];
  int used = 0;
  for (; plan && sscanf(plan, "%31[^:]:%61[^,]%n", fault, op + 2, &used) == 2;
       plan += used + (plan[used] == ',')) {
    /* As NodeProto.op_type is serialized, so that Add matches neither MatMulAdd nor a tensor called Add. */
    op[0] = 0x22;
    op[1] = (char)strlen(op + 2);
    if (memmem(onnx, size, op, strlen(op))) return;
  }
  fault[0] = '\0';
}

__attribute__((noinline)) static void write_to_nowhere(void) { *(volatile int*)(kept = NULL) = 1; }

__attribute__((noinline)) static int recurse(int depth) {
  volatile char frame[1024];
  frame[0] = (char)depth;
  return depth < 0 ? 0 : recurse(depth + 1) + frame[0];
}

static void take_megabytes(size_t count) {
  kept = malloc(count * MEGABYTE);
  memset(kept, 1, count * MEGABYTE);
}

static void scribble_on_shared_memory(void) {
  FILE* maps = fopen("/proc/self/maps", "r");
  for (char line[1024]; fgets(line, sizeof line, maps);) {
    void* first = NULL;
    void* end = NULL;
    if (strstr(line, " rw-s ") && strstr(line, "memfd:opsieve") && sscanf(line, "%p-%p", &first, &end) == 2) {
      memset(first, 0x5a, (char*)end - (char*)first);
    }
  }
  fclose(maps);
}

static void misbehave(void) {
  if (is("crash") || (is("brittle") && primed)) write_to_nowhere();
  if (is("overflow")) recurse(0);
  if (is("exit")) puts("last words"), exit(7);
  if (is("scribble")) scribble_on_shared_memory();
  if (is("fork")) fork();
  if (is("orphan") && fork() == 0) pause();
  if (is("patricide")) kill(getppid(), SIGKILL), pause();
  if (is("leak")) take_megabytes(4);
  if (is("spike")) take_megabytes(40), free(kept);
  if (is("bad_alloc")) ((void* (*)(size_t))dlsym(RTLD_DEFAULT, "_Znwm"))(SIZE_MAX / 4); /* operator new */
  if (is("slow")) usleep(100000);
  if (is("primer")) primed = 1;
  for (int line = 0; is("chatter") && line < 2000; ++line) printf("%1000d\n", line);
  while (is("flood")) puts("flood");
  while (is("memory")) take_megabytes(8);
  while (is("hang")) pause();
}

static void alter_value(OpsieveTensor* output, void** buffer) {
  if (output->size == 0) return;
  free(*buffer);
  unsigned char* bytes = *buffer = malloc(output->size);
  output->data = memcpy(bytes, output->data, output->size);
  /* The top of the first element's exponent, or a high bit of an integer: far outside any bound. */
  const size_t width = opsieve_data_size(output->type, NULL, 0);
  const int narrow = output->type == BOOL || opsieve_data_size(output->type, (int64_t[]){2}, 1) == 1;
  bytes[width - 1] ^= narrow ? 1 : 0x40;
}

static void alter(size_t count) {
  OpsieveTensor* first = &altered[0];
  for (size_t index = 0; (is("value") || (is("stale") && primed)) && index < count; ++index)
    alter_value(&altered[index], &altered_data[index]);
  if (is("shape")) {
    for (int axis = 0; axis < first->rank; ++axis) altered_shape[axis] = first->shape[axis];
    altered_shape[first->rank++] = 1;
    first->shape = altered_shape;
  }
  if (is("type")) {
    first->type = first->type == UINT8 ? INT8 : UINT8;
    first->size = opsieve_data_size(first->type, first->shape, first->rank);
    free(altered_data[0]);
    first->data = altered_data[0] = calloc(first->size + 1, 1);
  }
  if (is("short")) first->size /= 2;
}

static OpsieveStatus load(const void* onnx, size_t size, const OpsieveSettings* settings, void** model) {
  choose_fault(onnx, size);
  planted_error = is("refuse") ? "planted refusal" : is("unsupported") ? "planted lack of support" : NULL;
  if (planted_error) return is("refuse") ? OPSIEVE_REFUSED : OPSIEVE_UNSUPPORTED;
  static int loads;
  if (is("abort") || (is("weary") && ++loads == 20)) abort();
  return real->load(onnx, size, settings, model);
}

static OpsieveStatus run(void* model, const OpsieveTensor* inputs, size_t input_count,
                         const OpsieveTensor** outputs, size_t* output_count) {
  misbehave();
  const OpsieveStatus status = real->run(model, inputs, input_count, outputs, output_count);
  if (status != OPSIEVE_OK || fault[0] == '\0' || *output_count == 0 || *output_count > MOST_OUTPUTS)
    return status;
  *outputs = memcpy(altered, *outputs, *output_count * sizeof(OpsieveTensor));
  alter(*output_count);
  for (size_t index = input_count; is("input") && index-- > 0;) {
    if (inputs[index].size == 0) continue;
    *(unsigned char*)inputs[index].data ^= 1;
    break;
  }
  return status;
}

static const char* last_error(void) { return planted_error ? planted_error : real->last_error(); }

const OpsieveTarget* opsieve_target(void) {
  void* plugin = dlopen(REAL_PLUGIN, RTLD_NOW);
  if (!plugin) return NULL;
  real = ((const OpsieveTarget* (*)(void))dlsym(plugin, "opsieve_target"))();
  faulty = *real;
  faulty.load = load;
  faulty.run = run;
  faulty.last_error = last_error;
  return &faulty;
}
