// What a worker leaves behind once its target has written all over it. After a first word whose low byte is 0
// to 3, an input is the reply to a job with that many input sets. After any other, it is a dead server's
// board and output.
#include <fuzzer/FuzzedDataProvider.h>

#include <algorithm>
#include <csignal>
#include <memory>

#include "fuzz/harness.hpp"
#include "run/crash.hpp"
#include "run/messages.hpp"

using namespace opsieve;
using namespace opsieve::harness;

namespace {

void read_as_reply(std::string_view bytes, size_t runs) {
  const Reply reply = read_reply(bytes, std::vector<size_t>(runs, 2));
  const Outcome& outcome = reply.outcome;
  const bool complete = reply.whole && outcome.status == Status::ok;
  if (outcome.outputs.size() > runs || (complete && outcome.outputs.size() < runs)) std::abort();
  if (const auto changed = outcome.changed_input) {
    if (static_cast<size_t>(changed->run) >= runs || static_cast<size_t>(changed->input) >= 2) std::abort();
  }
  for (const auto& tensors : outcome.outputs) {
    for (const Tensor& tensor : tensors) {
      if (tensor.type != DType::none) require_whole(tensor);
    }
  }
}

/// The supervisor opens the module that a frame names, so all of them are kept inside the scratch folder. One
/// is there, with real symbols.
void name_module(std::string_view given, wire::Frame& frame) {
  [[maybe_unused]] static const bool has_module =
      std::filesystem::copy_file(SMALL_LIBRARY, scratch() / "real.so");
  std::string name(given);
  std::ranges::replace(name, '/', '_');
  if (!name.empty()) (scratch() / name).string().copy(frame.module, sizeof frame.module);
}

void read_as_crash(std::string_view bytes) {
  static const auto board = std::make_unique<wire::Board>();
  std::ranges::fill(board->frames, wire::Frame{});
  FuzzedDataProvider input(reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size());
  const int death = input.ConsumeIntegralInRange(-NSIG, 255);
  board->signal = input.ConsumeIntegral<int32_t>();
  board->frame_count = input.ConsumeIntegral<uint32_t>();
  for (wire::Frame& frame : std::span(board->frames).first(input.ConsumeIntegralInRange(0, 12))) {
    frame.offset = input.ConsumeIntegral<uint64_t>();
    name_module(input.ConsumeRandomLengthString(), frame);
  }
  examine_crash(death, *board, input.ConsumeRemainingBytesAsString());
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  if (size < sizeof(uint64_t)) return 0;
  const std::string_view rest = text_of(data, size).substr(sizeof(uint64_t));
  data[0] < 4 ? read_as_reply(rest, data[0]) : read_as_crash(rest);
  return 0;
}
