/* Elementwise kernels over any layout. `--option fault=NAME` plants a fault in Relu, `device=1` has them work
 * on copies, and `source=1` makes them write their own part of repro.cpp. */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "opsieve/target.h"

/* clang-format off */
#define FAULTS(X) \
  X(none) X(write_past) X(write_before) X(read_past) X(read_before) X(workspace_overrun) \
  X(stale_workspace) X(unwritten) X(accumulates) X(gap) X(padding) X(input) X(input_gap) X(misaligned) \
  X(in_place) X(leak) X(cache) X(after_neg) X(bad_parameter) X(internal_error) X(device_fault) X(timed_out) \
  X(unchecked) X(last_stride) X(last_block)
/* clang-format on */
#define AS_ENUM(name) name,
#define AS_TEXT(name) #name,
typedef enum Fault { FAULTS(AS_ENUM) kFaultCount } Fault;
static const char* const kFaultNames[] = {FAULTS(AS_TEXT)};

enum { kFloat32 = 1, kUint8 = 2, kInt32 = 6, kMostRank = 8, kCacheSize = 700 };

static OpsieveTarget target;
static Fault planted = none;
static int gives_source = 0;
static const char* error = "";
static int device_is_broken = 0;

static OpsieveStatus fail(OpsieveStatus status, const char* why) {
  error = why;
  return status;
}

static int is(const OpsieveCall* call, const char* op) { return strcmp(call->op, op) == 0; }

static int64_t count_of(const OpsieveOperand* operand) {
  int64_t count = 1;
  for (int axis = 0; axis < operand->rank; ++axis) count *= operand->shape[axis];
  return count;
}

/* Most faults need five elements, which leaves something to shrink to. */
static Fault fault_in(const OpsieveCall* call) {
  return is(call, "Relu") && count_of(&call->outputs[0]) >= 5 ? planted : none;
}

/* Where the element at `index`, of a result with `rank` axes, lies in the storage. */
static int64_t position_of(const OpsieveOperand* operand, const int64_t* index, int rank) {
  const int64_t* shape = operand->shape;
  int64_t at[kMostRank] = {0};
  for (int axis = 0; axis < operand->rank; ++axis)
    at[axis] = shape[axis] == 1 ? 0 : index[axis + rank - operand->rank];
  if (operand->format == OPSIEVE_NC1HWC0) {
    const int64_t plane = (at[0] * operand->storage_shape[1]) + (at[1] / operand->block);
    return (((((plane * shape[2]) + at[2]) * shape[3]) + at[3]) * operand->block) + (at[1] % operand->block);
  }
  int64_t position = operand->offset;
  for (int axis = 0; axis < operand->rank; ++axis) position += at[axis] * operand->strides[axis];
  return position;
}

static double get(const OpsieveOperand* operand, int64_t at) {
  const void* start = operand->storage.start;
  if (operand->type == kFloat32) return ((const float*)start)[at];
  return operand->type == kInt32 ? ((const int32_t*)start)[at] : ((const uint8_t*)start)[at];
}

static void put(const OpsieveOperand* operand, int64_t at, double value) {
  void* start = operand->storage.start;
  if (operand->type == kFloat32) ((float*)start)[at] = (float)value;
  if (operand->type == kInt32) ((int32_t*)start)[at] = (int32_t)(int64_t)value;
  if (operand->type == kUint8) ((uint8_t*)start)[at] = (uint8_t)(int64_t)value;
}

static int is_plain(const OpsieveOperand* operand, int64_t count) {
  int64_t pitch = 1;
  for (int axis = operand->rank - 1; axis >= 0; pitch *= operand->shape[axis--]) {
    if (operand->strides == NULL || operand->strides[axis] != pitch) return 0;
  }
  return pitch == count && operand->offset == 0;
}

static void compute(const OpsieveCall* call, Fault fault) {
  const OpsieveOperand* x = &call->inputs[0];
  const OpsieveOperand* other = &call->inputs[call->input_count - 1];
  const OpsieveOperand* y = &call->outputs[0];
  const int64_t count = count_of(y);
  const int plain = is_plain(x, count) && is_plain(other, count) && is_plain(y, count);
  const char op = call->op[0];
  int64_t index[kMostRank] = {0};
  for (int64_t i = 0; i < count - (fault == unwritten); ++i) {
    const int64_t at = plain ? i : position_of(y, index, y->rank);
    if (fault == in_place) put(y, at, 0);
    const double a = get(x, plain ? i : position_of(x, index, y->rank));
    double result = op == 'N' ? -a : (a < 0 ? 0 : a);
    if (op == 'A' || op == 'S') {
      const double b = get(other, plain ? i : position_of(other, index, y->rank));
      result = op == 'A' ? a + b : a - b;
    }
    if (fault == last_stride && x->strides != NULL && x->shape[x->rank - 1] > 1 &&
        x->strides[x->rank - 1] > 1)
      result += 1;
    if (fault == last_block && x->format == OPSIEVE_NC1HWC0 && x->shape[1] % x->block != 0) result += 1;
    if (fault == accumulates) result += 0 * get(y, at);
    put(y, at, result);
    for (int axis = y->rank - 1; !plain && axis >= 0 && ++index[axis] == y->shape[axis]; --axis)
      index[axis] = 0;
  }
}

static void scribble(const OpsieveOperand* operand, int blocked) {
  const size_t element = opsieve_data_size(operand->type, NULL, 0);
  if ((operand->format == OPSIEVE_NC1HWC0) != blocked) return;
  if (blocked && operand->shape[1] % operand->block != 0)
    memset((char*)operand->storage.start + operand->storage.size - element, 1, element);
  if (!blocked && operand->offset > 0) memset(operand->storage.start, 1, element);
}

static void misbehave(const OpsieveCall* call, Fault fault, OpsieveMemory workspace) {
  static void* volatile kept[kCacheSize];
  static size_t calls = 0;
  const OpsieveMemory in = call->inputs[0].storage;
  const OpsieveMemory out = call->outputs[0].storage;
  volatile char* const x = in.start;
  volatile char* const y = out.start;
  const int apart = in.start != out.start;
  if (fault == write_past) y[out.size] = 1;
  if (fault == write_before) y[-1] = 1;
  if (fault == read_past && apart) (void)x[in.size];
  if (fault == read_before && apart) (void)x[-1];
  if (fault == workspace_overrun) ((char*)workspace.start)[workspace.size] = 1;
  if (fault == stale_workspace && *(char*)workspace.start != 0)
    put(&call->outputs[0], position_of(&call->outputs[0], (int64_t[kMostRank]){0}, call->outputs[0].rank),
        -1);
  if (fault == gap || fault == padding) scribble(&call->outputs[0], fault == padding);
  if (fault == input && apart) x[in.size - 1] ^= 1;
  if (fault == input_gap && apart) scribble(&call->inputs[0], 0);
  if (fault == misaligned && (uintptr_t)call->inputs[0].data % 16 != 0) abort();
  if (fault == cache) free(kept[++calls % kCacheSize]);
  if (fault == leak || fault == cache) kept[calls % kCacheSize] = malloc(24);
}

static OpsieveStatus check(const OpsieveCall* call) {
  const OpsieveOperand* y = &call->outputs[0];
  if (call->input_count != (is(call, "Add") || is(call, "Sub") ? 2U : 1U) || y->rank > kMostRank)
    return fail(OPSIEVE_BAD_PARAMETER, "the operands do not suit the operator");
  for (size_t i = 0; i < call->input_count; ++i) {
    const OpsieveOperand* x = &call->inputs[i];
    if (x->type != y->type || x->rank > y->rank) return fail(OPSIEVE_BAD_PARAMETER, "types or ranks differ");
    for (int axis = 0; axis < x->rank && planted != unchecked; ++axis) {
      if (x->shape[axis] != 1 && x->shape[axis] != y->shape[axis + y->rank - x->rank])
        return fail(OPSIEVE_BAD_PARAMETER, "the shapes do not broadcast");
    }
  }
  return OPSIEVE_OK;
}

static OpsieveStatus plan(const OpsieveCall* call, void** made, size_t* workspace_size) {
  if (device_is_broken) return fail(OPSIEVE_REFUSED, "the device needs a reset");
  if (check(call) != OPSIEVE_OK) return OPSIEVE_BAD_PARAMETER;
  if (fault_in(call) == bad_parameter) return fail(OPSIEVE_BAD_PARAMETER, "the tensor is too long");
  *made = malloc(1);
  *workspace_size = 20;
  return OPSIEVE_OK;
}

/* Copies memory with its margins to the "device", and gives the copy. */
static OpsieveMemory upload(OpsieveMemory host) {
  char* copy = malloc(host.size + (2 * host.margin) + 1);
  memcpy(copy, (char*)host.start - host.margin, host.size + (2 * host.margin));
  return (OpsieveMemory){copy + host.margin, host.size, host.margin};
}

static void download(OpsieveMemory device, OpsieveMemory host) {
  memcpy((char*)host.start - host.margin, (char*)device.start - host.margin, host.size + (2 * host.margin));
  free((char*)device.start - host.margin);
}

static OpsieveStatus execute(const OpsieveCall* call, void* made, OpsieveMemory workspace) {
  (void)made;
  const Fault fault = fault_in(call);
  static int has_run_neg;
  has_run_neg |= is(call, "Neg");
  if (fault == internal_error || (planted == after_neg && has_run_neg && is(call, "Sub")))
    return fail(OPSIEVE_INTERNAL_ERROR, "no tiling was found");
  const int on_device = (target.flags & OPSIEVE_COPIES_TO_DEVICE) != 0;
  OpsieveOperand y = call->outputs[0];
  OpsieveCall moved = *call;
  moved.outputs = &y;
  if (on_device) y.storage = upload(y.storage);
  compute(&moved, fault);
  misbehave(&moved, fault, workspace);
  if (on_device) download(y.storage, call->outputs[0].storage);
  return OPSIEVE_OK;
}

static OpsieveStatus synchronize(const OpsieveCall* call, void* made) {
  (void)made;
  const Fault fault = fault_in(call);
  device_is_broken = fault == device_fault || fault == timed_out;
  if (fault == device_fault) return fail(OPSIEVE_DEVICE_FAULT, "core 3 raised an exception");
  return fault == timed_out ? fail(OPSIEVE_TIMED_OUT, "the stream did not finish") : OPSIEVE_OK;
}

/* A dense float32 Relu that writes a byte too many, unless it is compiled with -DFIXED. */
static const char* source(const OpsieveCall* call) {
  static char text[512];
  const int64_t count = count_of(&call->outputs[0]);
  if (!gives_source || !is(call, "Relu") || call->inputs[0].type != kFloat32) return NULL;
  snprintf(
      text, sizeof text,
      "// Flags: -DCOUNT=%lld\n#include <algorithm>\n\n"
      "void kernel(void* const* inputs, void* const* outputs) {\n"
      "  for (int i = 0; i < COUNT; ++i) ((float*)outputs[0])[i] = std::max(((float*)inputs[0])[i], 0.F);\n"
      "#ifndef FIXED\n  ((char*)outputs[0])[4 * COUNT] = 1;\n#endif\n}\n",
      (long long)count);
  return text;
}

static OpsieveStatus take_option(const char* option) {
  if (strcmp(option, "device=1") == 0) {
    target.flags |= OPSIEVE_COPIES_TO_DEVICE;
    return OPSIEVE_OK;
  }
  if (strcmp(option, "source=1") == 0) {
    gives_source = 1;
    return OPSIEVE_OK;
  }
  for (int fault = 0; fault < kFaultCount && strncmp(option, "fault=", 6) == 0; ++fault) {
    if (strcmp(option + 6, kFaultNames[fault]) != 0) continue;
    /* As if the library had been mended since the finding was written. */
    planted = getenv("FAULTY_KERNELS_FIXED") != NULL ? none : (Fault)fault;
    return OPSIEVE_OK;
  }
  return fail(OPSIEVE_REFUSED, "unknown option");
}

static OpsieveStatus start(const char* library, const char* const* options, OpsieveInfo* info) {
  enum {
    kTypes = (1U << kFloat32) | (1U << kInt32) | (1U << kUint8),
    kFormats = (1U << OPSIEVE_NHWC) | (1U << OPSIEVE_NC1HWC0),
    kFlags = OPSIEVE_STRIDED_INPUTS | OPSIEVE_STRIDED_OUTPUTS | OPSIEVE_BROADCAST_INPUTS |
             OPSIEVE_MISALIGNED | OPSIEVE_IN_PLACE
  };
  static const OpsieveKernel kernels[] = {{"Relu", kTypes, kFormats, kFlags},
                                          {"Add", kTypes, kFormats, kFlags},
                                          {"Sub", kTypes, 0, 0},
                                          {"Neg", 1U << kFloat32, 0, 0},
                                          {NULL}};
  (void)library;
  for (; *options != NULL; ++options) {
    if (take_option(*options) != OPSIEVE_OK) return OPSIEVE_REFUSED;
  }
  *info = (OpsieveInfo){.name = "faulty kernels", .version = "1", .kernels = kernels};
  return OPSIEVE_OK;
}

static const char* last_error(void) { return error; }

const OpsieveTarget* opsieve_target(void) {
  target = (OpsieveTarget){.version = OPSIEVE_TARGET_VERSION,
                           .flags = OPSIEVE_FORK_AFTER_START,
                           .start = start,
                           .last_error = last_error,
                           .calls = {plan, execute, synchronize, free, source}};
  return &target;
}
