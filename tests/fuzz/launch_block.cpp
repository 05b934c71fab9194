// libFuzzer harness for opsieve/aicpu.hpp, and for the example kernels behind it.
//
// An input is a byte of flags, a 16-bit length, that many bytes of extension records, then the block. Each
// buffer is allocated exactly as long as the block says, so a read one byte further is caught.
#include <fuzzer/FuzzedDataProvider.h>

#include <algorithm>
#include <cstdlib>

#include "opsieve/aicpu.hpp"

extern "C" {
uint32_t SequenceAdd(void*);
uint32_t ConcatOffset(void*);
uint32_t Meshgrid(void*);
uint32_t SliceGrad(void*);
}

namespace {

namespace aicpu = opsieve::aicpu;
using Bytes = std::vector<uint8_t>;

constexpr uint8_t kMendLengths = 1;  ///< so that most changes inside the NodeDef get past the head
constexpr uint8_t kNullExtension = 2;
constexpr size_t kMostExtension = 1 << 17;
constexpr size_t kMostData = 1 << 14;

template <class T>
T get(const Bytes& block, size_t at) {
  T value{};
  if (at + sizeof value <= block.size()) std::memcpy(&value, &block[at], sizeof value);
  return value;
}

template <class T>
void put(Bytes& block, size_t at, T value) {
  if (at + sizeof value <= block.size())
    std::memcpy(&block[at], static_cast<const void*>(&value), sizeof value);
}

Bytes exactly(size_t size, const Bytes& content) {
  Bytes bytes(size);
  std::copy_n(content.begin(), std::min(size, content.size()), bytes.begin());
  return bytes;
}

void check_promises(const aicpu::Tensor& tensor) {
  auto bytes = static_cast<int64_t>(aicpu::size_of(tensor.type));
  for (const int64_t size : tensor.shape) {
    if (size < 0) std::abort();
    bytes *= size;  // UBSan reports an overflow
  }
  if (tensor.bytes != static_cast<size_t>(bytes) || (bytes > 0 && tensor.data == nullptr)) std::abort();
}

/// Gives each tensor real memory, filled from the address that the fuzzer made up.
void run_kernels(Bytes& block, const aicpu::Launch& launch) {
  std::vector<aicpu::Tensor> tensors = launch.inputs;
  tensors.insert(tensors.end(), launch.outputs.begin(), launch.outputs.end());
  for (const auto& tensor : tensors) check_promises(tensor);
  std::vector<Bytes> buffers;
  for (const aicpu::Tensor& tensor : tensors) {
    if (tensor.bytes > kMostData) return;
    const size_t at = aicpu::kHeadBytes + (buffers.size() * sizeof(void*));
    Bytes& buffer = buffers.emplace_back(tensor.bytes);
    for (size_t i = 0; i < buffer.size(); ++i) buffer[i] = block[at + (i % sizeof(void*))];
    put(block, at, buffer.data());
  }
  for (const auto kernel : {SequenceAdd, ConcatOffset, Meshgrid, SliceGrad}) {
    if (kernel(block.data()) > aicpu::kInvalid) std::abort();
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  aicpu::log_error = [](const char*) {};
  FuzzedDataProvider input(data, size);
  const Bytes prefix = input.ConsumeBytes<uint8_t>(3);
  const auto flags = get<uint8_t>(prefix, 0);
  Bytes extension = input.ConsumeBytes<uint8_t>(get<uint16_t>(prefix, 1));
  Bytes block = input.ConsumeRemainingBytes<uint8_t>();
  block.resize(std::max(block.size(), sizeof(uint32_t)));

  if ((flags & kMendLengths) != 0) {
    const size_t node_at = aicpu::kHeadBytes + (sizeof(void*) * get<uint32_t>(block, 4));
    put<uint32_t>(block, 0, block.size());
    put<uint32_t>(block, 8, extension.size());
    put<uint32_t>(block, node_at, block.size() - node_at - sizeof(uint32_t));
  }
  // Of a block with an impossible length, nothing but that length may be read.
  const auto length = get<uint32_t>(block, 0);
  const bool possible = length >= sizeof length && length <= aicpu::kMaxBlockBytes;
  block = exactly(possible ? length : sizeof length, block);
  extension = exactly(get<uint32_t>(block, 8) % kMostExtension, extension);
  put<uint32_t>(block, 8, extension.size());
  put(block, 12, (flags & kNullExtension) != 0 ? nullptr : extension.data());

  aicpu::run(block.data(), [&](const aicpu::Launch& launch) { run_kernels(block, launch); });
  return 0;
}
