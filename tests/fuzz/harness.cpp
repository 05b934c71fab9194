#include "fuzz/harness.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdlib>
#include <new>

#include "base/error.hpp"
#include "formats/export.hpp"
#include "formats/load.hpp"
#include "ops/evaluate.hpp"
#include "ops/registry.hpp"

namespace opsieve::harness {
namespace {

/// The largest list that the limits allow: an integer interval for each element of one tensor.
constexpr size_t kMostAllowed = kMaxJudgedElements * sizeof(Integer);
constexpr size_t kQuickAtOnce = 256 << 10;
constexpr size_t kQuickInAll = 16 << 20;
/// What an allocation counts for besides its bytes, so that a long Loop of small tensors ends too.
constexpr size_t kPerAllocation = 256;

struct Large : std::bad_alloc {};

thread_local std::optional<size_t> allowance;

/// Shows how deep the inputs got.
struct Tally {
  size_t loaded = 0;
  size_t evaluated = 0;
  size_t large = 0;
  ~Tally() {
    if (loaded > 0)
      fmt::println(stderr, "{} loaded, {} evaluated, {} left as large", loaded, evaluated, large);
  }
} tally;

void spend(size_t size) {
  if (!allowance) return;
  if (size > kMostAllowed) std::abort();
  if (size > kQuickAtOnce || size + kPerAllocation > *allowance) {
    allowance.reset();
    throw Large();
  }
  *allowance -= size + kPerAllocation;
}

bool accepts_if_small(FunctionRef<void()> work) {
  operators();  // made once, and not on this input's account
  bool accepted = false;
  try {
    allowance = kQuickInAll;
    accepted = accepts(work);
  } catch (const Large&) {
    ++tally.large;
  }
  allowance.reset();
  return accepted;
}

}  // namespace

const Path& scratch() {
  static const struct Folder {
    Path path = std::filesystem::temp_directory_path() / fmt::format("opsieve-harness-{}", getpid());
    Folder() { std::filesystem::create_directories(path); }
    ~Folder() { std::filesystem::remove_all(path); }
  } folder;
  return folder.path;
}

bool accepts(FunctionRef<void()> work) {
  try {
    work();
    return true;
  } catch (const Invalid&) {
    return false;
  } catch (const Unsupported&) {
    return false;
  }
}

void check(const Path& path) {
  Loaded loaded;
  if (!accepts_if_small([&] { loaded = load_path(path); })) return;
  ++tally.loaded;
  bool unbounded = false;
  const bool accepted = accepts_if_small([&] {
    try {
      expect(loaded.content);
      ++tally.evaluated;
    } catch (const Unsupported&) {
      unbounded = true;
    }
  });
  if (!accepted) return;
  for (const ModelFormat format : {ModelFormat::onnx, ModelFormat::tflite, ModelFormat::calls}) {
    if (format == ModelFormat::onnx || !unbounded)
      accepts_if_small([&] { export_model(loaded.content, format); });
  }
}

void check_file(std::string_view name, std::string_view bytes) {
  write_file(scratch() / name, bytes);
  check(scratch() / name);
}

void require_whole(const Tensor& tensor) {
  if (tensor.bytes.size() != byte_count(tensor.type, element_count(tensor.shape))) std::abort();
}

}  // namespace opsieve::harness

// The linker puts this in front of operator new(size_t), so the sanitizer still gets what is let through.
extern "C" void* __real__Znwm(size_t size);
extern "C" void* __wrap__Znwm(size_t size) {
  opsieve::harness::spend(size);
  return __real__Znwm(size);
}
