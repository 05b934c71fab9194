#include <dlfcn.h>
#include <opsieve/target.h>

#include "campaign/pack.hpp"
#include "campaign/packer.hpp"
#include "measures.hpp"
#include "passing.hpp"

namespace opsieve::bench {
namespace {

/// The worker's own plug-in: a thin layer over the runtime's API, with the same library and options.
const OpsieveTarget& open_in_process(const TargetSpec& spec) {
  void* plugin = dlopen(worker_command(spec).at(1).c_str(), RTLD_NOW);
  if (plugin == nullptr) throw TargetError(dlerror());
  const OpsieveTarget& target =
      *reinterpret_cast<decltype(&opsieve_target)>(dlsym(plugin, "opsieve_target"))();
  OpsieveInfo info{};
  const char* no_options = nullptr;
  if (target.start("", &no_options, &info) != OPSIEVE_OK) throw TargetError(target.last_error());
  return target;
}

void load_and_run(const OpsieveTarget& target, const Job& job) {
  const char* no_passes = nullptr;
  const OpsieveSettings settings{job.settings.configuration, job.settings.threads, &no_passes};
  void* model = nullptr;
  if (target.load(job.model.data(), job.model.size(), &settings, &model) != OPSIEVE_OK)
    throw TargetError(target.last_error());
  std::vector<OpsieveTensor> inputs;
  for (const std::vector<Tensor>& run : job.runs) {
    inputs.clear();
    for (const Tensor& tensor : run) {
      inputs.push_back({static_cast<int32_t>(tensor.type), static_cast<int32_t>(tensor.shape.size()),
                        tensor.shape.data(), tensor.bytes.data(), tensor.bytes.size()});
    }
    const OpsieveTensor* outputs = nullptr;
    size_t count = 0;
    if (target.run(model, inputs.data(), inputs.size(), &outputs, &count) != OPSIEVE_OK)
      throw TargetError(target.last_error());
  }
  target.unload(model);
}

/// Packed as in a campaign, for a target that is slow to load.
Job packed_job(std::vector<Trial> pack, ModelFormat format) {
  std::vector<Trial*> members;
  for (Trial& trial : pack) members.push_back(&trial);
  return pack.size() == 1 ? std::move(pack[0].job) : pack_of(members, format).job;
}

}  // namespace

Figures measure_bare_loop(const std::string& name, const GenerateOptions& options, int64_t cases) {
  PassingCases passing(name, options);
  std::vector<Job> jobs;
  const TargetInfo& info = passing.worker().info();
  Packer<Trial> packer;
  int64_t taken = 0;
  double executions = 0;
  while (taken < cases) {
    Trial trial = passing.next();
    std::vector<Trial> pack;
    if (info.slow_to_load) {
      pack = packer.add(trial.content, std::move(trial));
    } else {
      pack.push_back(std::move(trial));
    }
    taken += std::ssize(pack);
    for (const Trial& member : pack) executions += member.content.run_count();
    if (!pack.empty()) jobs.push_back(packed_job(std::move(pack), info.format));
  }
  const OpsieveTarget& target = open_in_process(passing.worker().spec());
  const double start = cpu_seconds();
  for (const Job& job : jobs) load_and_run(target, job);
  return {
      {"seconds", cpu_seconds() - start}, {"cases", static_cast<double>(taken)}, {"executions", executions}};
}

}  // namespace opsieve::bench
