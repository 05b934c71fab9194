// oneDNN's CPU primitives on opsieve's buffers.
#include <dlfcn.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <ranges>

#include "../common/own_folder.hpp"
#include "kernels.hpp"

namespace opsieve::onednn {
namespace {

namespace fs = std::filesystem;

constexpr const char* kConfigurations[] = {"given layouts", "chosen layouts", nullptr};

constexpr OpsieveTrait kTraits[] = {
    {OPSIEVE_UNDEFINED_ON_NAN, -1, "oneDNN Developer Guide, API, Input validation notes"},
    {OPSIEVE_FLUSHES_BFLOAT16, -1, "oneDNN Developer Guide, Data Types, Rounding mode and denormal handling"},
    {}};

const std::map<std::string_view, dnnl_cpu_isa_t> kInstructionSets = {
    {"sse41", dnnl_cpu_isa_sse41},
    {"avx", dnnl_cpu_isa_avx},
    {"avx2", dnnl_cpu_isa_avx2},
    {"avx2_vnni", dnnl_cpu_isa_avx2_vnni},
    {"avx512_core", dnnl_cpu_isa_avx512_core},
    {"avx512_core_vnni", dnnl_cpu_isa_avx512_core_vnni},
    {"avx512_core_bf16", dnnl_cpu_isa_avx512_core_bf16},
    {"avx512_core_fp16", dnnl_cpu_isa_avx512_core_fp16},
    {"avx512_core_amx", dnnl_cpu_isa_avx512_core_amx}};

std::string library_file;
std::string version;
std::string instruction_set;
std::map<std::string_view, const Kernel*> kernels;
std::vector<OpsieveKernel> listed;
void (*set_thread_count)(int) = nullptr;

fs::path environment() { return fs::weakly_canonical(plugin::own_folder() / "env"); }

void read_option(std::string_view option) {
  if (!option.starts_with("isa=") || !kInstructionSets.contains(option.substr(4))) {
    throw std::runtime_error(fmt::format("unknown option {:?}; onednn takes isa={}", option,
                                         fmt::join(std::views::keys(kInstructionSets), "|")));
  }
  instruction_set = option.substr(4);
}

void list_kernels() {
  constexpr uint32_t kEveryFormat = (2U << OPSIEVE_FRACTAL_NZ) - 2;
  constexpr uint32_t kFlags = OPSIEVE_STRIDED_INPUTS | OPSIEVE_STRIDED_OUTPUTS | OPSIEVE_MISALIGNED;
  for (const auto family : {elementwise_kernels(), reduction_kernels(), window_kernels()}) {
    for (const Kernel& kernel : family) {
      kernels[kernel.op] = &kernel;
      listed.push_back({kernel.op, std::bit_cast<uint32_t>(kernel.types), kEveryFormat,
                        kFlags | (kernel.in_place ? OPSIEVE_IN_PLACE : 0)});
    }
  }
  listed.push_back({});
}

OpsieveStatus start(const char* library, const char* const* options, OpsieveInfo* info) {
  return plugin::guarded([&] {
    for (; *options != nullptr; ++options) read_option(*options);
    library_file = *library != '\0' ? library : (environment() / "lib/libdnnl.so.3").string();
    // Idle threads must not take the cores of other workers.
    setenv("OMP_WAIT_POLICY", "passive", 0);
    open_library(library_file);
    const dnnl_version_t& found = *ONEDNN(version).call();
    version = fmt::format("{}.{}.{}", found.major, found.minor, found.patch);
    if (found.major != DNNL_VERSION_MAJOR) {
      throw std::runtime_error(
          fmt::format("{} is oneDNN {}; this target needs a release 3", library_file, version));
    }
    if (!instruction_set.empty())
      check(ONEDNN(set_max_cpu_isa).call(kInstructionSets.at(instruction_set)), "dnnl_set_max_cpu_isa");
    set_thread_count = reinterpret_cast<void (*)(int)>(find_symbol("omp_set_num_threads"));
    Plan::start();
    list_kernels();
    *info = {"onednn", version.c_str(), library_file.c_str(), kConfigurations,
             nullptr,  kTraits,         listed.data()};
  });
}

bool has_empty(std::span<const OpsieveOperand> operands) {
  return std::ranges::any_of(
      operands, [](const OpsieveOperand& any) { return any.type != 0 && plugin::element_count(any) == 0; });
}

bool holds_nan(const OpsieveOperand& operand) {
  return is_float(static_cast<DType>(operand.type)) &&
         std::ranges::any_of(reals_in(operand), [](double value) { return std::isnan(value); });
}

/// oneDNN's cache takes descriptors for equal that differ in the stride of an axis of size 1, though its
/// kernels may not. A failure would then depend on earlier cases, so primitives are kept only while operands
/// stay alike.
void forget_other_primitives(const OpsieveCall& call) {
  static Dims last;
  Dims form;
  for (const auto operands :
       {std::span(call.inputs, call.input_count), std::span(call.outputs, call.output_count)}) {
    for (const OpsieveOperand& operand : operands) {
      form.append_range(std::array{operand.type, operand.rank, operand.format, operand.block});
      form.append_range(plugin::shape_of(operand));
      if (operand.strides != nullptr) form.append_range(std::span(operand.strides, operand.rank));
    }
  }
  if (form == last) return;
  last = std::move(form);
  int capacity = 0;
  ONEDNN(get_primitive_cache_capacity).call(&capacity);
  for (const int entries : {0, capacity}) ONEDNN(set_primitive_cache_capacity).call(entries);
}

std::unique_ptr<Plan> make_plan(const OpsieveCall& call) {
  const auto kernel = kernels.find(call.op);
  if (kernel == kernels.end()) plugin::unsupported(fmt::format("operator {}", call.op));
  const std::span outputs(call.outputs, call.output_count);
  const TypeSet types = kernel->second->types;
  require(call.input_count > 0 && call.output_count > 0 &&
              types.contains(static_cast<DType>(call.inputs[0].type)) &&
              types.contains(static_cast<DType>(outputs[0].type)),
          "this element type");
  // With no elements in a source a primitive does nothing, which is right only if the result has none either.
  const bool empty = has_empty(outputs);
  require(empty || kernel->first == "Concat" || !has_empty({call.inputs, 1}), "a result of no elements");
  // The trait opens the elements of such a result, but its padding would still be checked.
  require(outputs[0].format < OPSIEVE_NC1HWC0 ||
              std::ranges::none_of(std::span(call.inputs, call.input_count), holds_nan),
          "NaN, which oneDNN leaves undefined, with a padded result");
  if (set_thread_count != nullptr) set_thread_count(call.threads);
  forget_other_primitives(call);
  auto plan = std::make_unique<Plan>(call);
  try {
    kernel->second->map(*plan);
  } catch (const plugin::Error& error) {
    if (empty && error.status == OPSIEVE_BAD_PARAMETER) plugin::unsupported("an empty tensor");
    throw;
  }
  return plan;
}

OpsieveStatus plan(const OpsieveCall* call, void** made, size_t* workspace_size) {
  return plugin::guarded([&] {
    std::unique_ptr<Plan> plan = make_plan(*call);
    *workspace_size = plan->finish();
    *made = plan.release();
  });
}

OpsieveStatus execute(const OpsieveCall* /*call*/, void* plan, OpsieveMemory workspace) {
  return plugin::guarded([&] { static_cast<const Plan*>(plan)->execute(workspace); });
}

constexpr std::string_view kSource = R"(// Flags: {0}
#include <oneapi/dnnl/dnnl.h>

#include <cmath>
#include <cstdlib>
#include <cstring>
#include <stdexcept>
#include <string>
#include <vector>

extern "C" __attribute__((weak)) void omp_set_num_threads(int);

static void check(dnnl_status_t status) {{
  if (status != dnnl_success) throw std::runtime_error("oneDNN gave status " + std::to_string(status));
}}

void kernel(void* const* inputs, void* const* outputs) {{
{1}  if (omp_set_num_threads) omp_set_num_threads({2});
  [[maybe_unused]] char* workspace = static_cast<char*>(std::memset(std::aligned_alloc(64, {3}), 0xFF, {3}));
{4}}}
)";

/// A path as one word of a command, or nothing if it would need quoting.
std::string flag(std::string_view option, const fs::path& path) {
  const std::string text = path.string();
  const bool plain = std::ranges::all_of(text, [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || std::string_view("/._+-").contains(c);
  });
  return plain && !text.empty() ? fmt::format("{}{} ", option, text) : "";
}

const char* source(const OpsieveCall* call) {
  static std::string text;
  const Script script;
  size_t workspace_size = 0;
  // A call that oneDNN refuses has no script; its reproducer goes through the plug-in.
  const OpsieveStatus status = plugin::guarded([&] {
    const std::unique_ptr<Plan> plan = make_plan(*call);
    workspace_size = plan->finish();
    plan->execute({.start = &workspace_size});
  });
  if (status != OPSIEVE_OK) return nullptr;
  const fs::path library = fs::absolute(library_file);
  const std::string file = flag("", library);
  const std::string flags = flag("-I", environment() / "include") +
                            flag("-Wl,-rpath,", library.parent_path()) + (file.empty() ? "-ldnnl" : file);
  const std::string cap = instruction_set.empty()
                              ? ""
                              : fmt::format("  dnnl_set_max_cpu_isa(dnnl_cpu_isa_{});\n", instruction_set);
  text = fmt::format(kSource, flags, cap, call->threads, ((workspace_size / 64) + 1) * 64, script.text());
  return text.c_str();
}

constexpr OpsieveTarget kTarget = {
    .version = OPSIEVE_TARGET_VERSION,
    .flags = OPSIEVE_FORK_AFTER_START,
    .start = start,
    .last_error = plugin::last_error,
    .calls = {.plan = plan,
              .execute = execute,
              .release = [](void* plan) { delete static_cast<Plan*>(plan); },
              .source = source},
};

}  // namespace
}  // namespace opsieve::onednn

const OpsieveTarget* opsieve_target() { return &opsieve::onednn::kTarget; }
