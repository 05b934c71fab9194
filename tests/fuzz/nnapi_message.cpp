// An input is a `Test` message of NNAPI's fuzzer, as text or in binary.
#include "fuzz/harness.hpp"
#include "fuzz/message_mutator.hpp"

using namespace opsieve;
using namespace opsieve::harness;

const InputMessage harness::kInputMessage = {"opsieve.nnapi.fuzz.Test", true};

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  check_file("test", text_of(data, size));
  return 0;
}
