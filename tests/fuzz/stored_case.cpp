// An input is a stored case, as text or in binary.
#include "fuzz/harness.hpp"
#include "fuzz/message_mutator.hpp"

using namespace opsieve;
using namespace opsieve::harness;

const InputMessage harness::kInputMessage = {"opsieve.stored.Case", true};

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  check_file(size > 0 && starts_as_text(data[0]) ? "case.txtpb" : "case.binpb", text_of(data, size));
  return 0;
}
