#include <fmt/format.h>
#include <malloc.h>
#include <sched.h>

#include <CLI/CLI.hpp>
#include <random>

#include "base/error.hpp"
#include "base/suggest.hpp"
#include "cli/commands.hpp"
#include "cli/config.hpp"
#include "cli/shard.hpp"
#include "opsieve/command.hpp"

namespace opsieve {
namespace {

/// The cores that this process may use, which under taskset or a scheduler are not all there are.
int usable_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

Range parse_nodes(const std::string& text) {
  const size_t dots = text.find("..");
  Range nodes;
  const bool parsed =
      CLI::detail::lexical_cast(text.substr(0, dots), nodes.lo) &&
      CLI::detail::lexical_cast(dots == std::string::npos ? text : text.substr(dots + 2), nodes.hi);
  if (!parsed || nodes.lo < 1 || nodes.lo > nodes.hi || nodes.hi > kMostNodes) {
    throw Invalid(fmt::format("--nodes takes N or LO..HI, from 1 to {}, not '{}'", kMostNodes, text));
  }
  return nodes;
}

/// CLI11's own speaks of the limits of a double.
CLI::Validator positive() {
  const auto complaint = [](std::string& text) {
    return CLI::PositiveNumber(text).empty() ? "" : "must be a number above 0, not " + text;
  };
  return {complaint, ""};
}

CLI::Validator duration() {
  return CLI::AsNumberWithUnit(
      std::map<std::string, double>{{"ms", 1e-3}, {"s", 1}, {"m", 60}, {"h", 3600}, {"d", 86400}},
      CLI::AsNumberWithUnit::DEFAULT, "ms|s|m|h|d");
}

CLI::Option* add_target(CLI::App& command, TargetArguments& target) {
  const auto add_repeated = [&](const char* name, Strings& values, const char* help) {
    return command.add_option(name, values, help)->allow_extra_args(false);
  };
  CLI::Option* option =
      add_repeated("--target", target.targets,
                   "What to test; `opsieve targets` lists them. fuzz takes several, as [LABEL=]TARGET");
  add_repeated("--library", target.libraries, "Your own build of the runtime, as [LABEL:]FILE");
  add_repeated("--option", target.options, "[LABEL:]KEY=VALUE for the target; may be repeated");
  add_repeated("--python", target.pythons, "The interpreter for a python: target, as [LABEL:]FILE");
  command
      .add_option("--timeout", target.timeout_seconds, "A load or a run that takes longer is a hang (10s)")
      ->transform(duration())
      ->check(positive());
  command
      .add_option("--memory-limit", target.memory_limit_bytes,
                  "The most that a model may make the target take (4GB)")
      ->transform(CLI::AsSizeValue(false))
      ->check(positive());
  return option;
}

void add_generation(CLI::App& command, GenerateOptions& options, int& jobs) {
  command.add_option("--seed", options.seed, "Where the draws start")
      ->check(CLI::TypeValidator<uint64_t>(""));
  command.add_option_function<std::string>(
      "--nodes", [&](const std::string& text) { options.nodes = parse_nodes(text); },
      "Nodes per graph: N or LO..HI");
  command.add_option("--ops", options.ops, "Only these operators")->delimiter(',');
  const auto set_types = [&](const std::vector<std::string>& names) {
    options.types = {};
    for (const std::string& name : names) options.types.add(parse_dtype(name));
  };
  command.add_option_function<std::vector<std::string>>("--dtypes", set_types, "Only these element types")
      ->delimiter(',');
  command.add_option("--max-elements", options.max_elements, "The most elements in a tensor")
      ->capture_default_str()
      ->check(CLI::Range(int64_t{1}, kMaxJudgedElements));
  jobs = usable_cores();
  command.add_option("--jobs", jobs, "How many cases at once")
      ->capture_default_str()
      ->check(CLI::Range(1, 1024));
}

void add_guidance(CLI::App& command, BreedOptions& options) {
  options.skipped = say_skipped;
  CLI::Option* corpus = command.add_option("--corpus", options.corpus,
                                           "Keep here the cases that reach something new, and mutate them");
  command.add_option("--mutants", options.mutants, "The share of cases that are mutants (adaptive)")
      ->check(CLI::Range(0.0, 1.0))
      ->needs(corpus);
  command.add_option("--raw", options.raw, "The share of mutants that are malformed (0)")
      ->check(CLI::Range(0.0, 0.99))
      ->needs(corpus);
}

CLI::Option* add_gate(CLI::App& command, GateFiles& files) {
  command.add_option("--junit", files.junit, "Write the results to this file as JUnit XML");
  return command.add_option("--baseline", files.baseline,
                            "A file of known findings; only others fail the run");
}

/// Gives the file's values to the options that the command line has left open. A key for another command is
/// passed over, so that one file serves them all.
void apply_config(CLI::App& command, const Path& path) {
  std::vector<std::string_view> known;
  for (const CLI::App* other : command.get_parent()->get_subcommands({})) {
    for (const CLI::Option* option : other->get_options()) {
      if (option->get_configurable()) known.append_range(option->get_lnames());
    }
  }
  for (const ConfigEntry& entry : read_config(path)) {
    if (!std::ranges::contains(known, entry.key)) {
      throw Invalid(
          fmt::format("{}:{}: {}", path.string(), entry.line, unknown_name("key", entry.key, known)));
    }
    CLI::Option* option = command.get_option_no_throw("--" + entry.key);
    if (option != nullptr && option->count() == 0) option->add_result(entry.values);
  }
}

CLI::App& add_command(CLI::App& app, const std::string& name, const std::string& summary) {
  CLI::App& command = *app.add_subcommand(name, summary);

  command
      .add_option_function<std::string>(
          "--config", [&command](const std::string& path) { apply_config(command, path); },
          "A TOML file with further options, by their names")
      ->configurable(false)
      ->callback_priority(CLI::CallbackPriority::First);
  return command;
}

/// For the shells: what may stand in the place of the last word. Nothing leaves it to the names of files.
Strings completions(const CLI::App& app, std::span<const std::string> words) {
  if (words.empty()) return {};
  const std::string& typed = words.back();
  const CLI::App* command = words.size() == 1 ? &app : app.get_subcommand_no_throw(words[0]);
  if (command == nullptr) return {};
  Strings all;
  if (typed.starts_with('-')) {
    for (const CLI::Option* option : command->get_options()) {
      for (const std::string& name : option->get_lnames()) all.push_back("--" + name);
    }
  } else if (command == &app) {
    for (const CLI::App* one : app.get_subcommands({})) all.push_back(one->get_name());
  } else {
    all = values_of_option(words[words.size() - 2], typed);
  }
  std::erase_if(all, [&](const std::string& word) { return !word.starts_with(typed); });
  return all;
}

int run(std::vector<std::string> arguments) {
  CLI::App app("A fuzzer for neural-network kernels and runtimes.", "opsieve");
  app.set_version_flag("--version", "opsieve " OPSIEVE_VERSION);
  app.require_subcommand(1);
  Exit status = kClean;
  TargetArguments target;
  Path folder;
  GateFiles gate;

  CampaignOptions campaign{.generate = {.seed = std::random_device()()}, .cores = usable_cores()};
  CLI::App& fuzz = add_command(app, "fuzz", "Generate cases, run them on a target and keep what goes wrong");
  add_target(fuzz, target)->required();
  fuzz.add_option("--time", campaign.seconds, "How long (60s, unless --cases is given)")
      ->transform(duration())
      ->check(positive());
  fuzz.add_option("--cases", campaign.cases, "How many models to judge, over all shards")->check(positive());
  add_generation(fuzz, campaign.generate, campaign.jobs);
  fuzz.add_option("--sizes", campaign.sizes,
                  "For kernel targets, these size classes: 1e3,1e6,1.6e7,1.3e8,2^31 (all but the last)")
      ->delimiter(',');
  fuzz.add_option("--out", campaign.folder, "The campaign's folder; one that is there goes on")->required();
  std::optional<std::string> shard;
  fuzz.add_option("--shard", shard, "I/N: do part I of N, counted from 0 (as Slurm or Kubernetes says)");
  add_guidance(fuzz, campaign.breed);
  add_gate(fuzz, gate);
  fuzz.callback([&] {
    if (!campaign.seconds && !campaign.cases) campaign.seconds = 60;
    campaign.targets = target.all();
    campaign.shard = shard ? parse_shard(*shard) : scheduled_shard();
    if (campaign.cases) campaign.cases = campaign.shard.share_of(*campaign.cases);
    if (fuzz.count("--max-elements") > 0) campaign.most_elements = campaign.generate.max_elements;
    status = fuzz_command(campaign, gate);
  });

  GenOptions written;
  CLI::App& gen = add_command(app, "gen", "Write generated cases as ONNX case folders");
  gen.add_option("--cases", written.cases, "How many")->required()->check(positive());
  add_target(gen, target);
  add_generation(gen, written.generate, written.jobs);
  gen.add_option("--out", written.folder, "Where")->required();
  gen.callback([&] {
    if (!target.targets.empty() && target.one().target != "recorded") written.target = target.one();
    status = gen_command(written);
  });

  std::vector<std::string> paths;
  bool json = false;
  CLI::App& check = add_command(app, "check", "Judge case folders, ONNX models or stored cases");
  check.add_option("path", paths, "What to judge")->required();
  add_target(check, target)->required();
  check.add_flag("--json", json, "Print a JSON object per line");
  check.callback([&] { status = check_command(paths, target.one(), json); });

  Path failing;
  double shrink_seconds = 600;
  CLI::App& shrink = add_command(app, "shrink", "Reduce a failing model to a small finding");
  shrink.add_option("path", failing, "A case folder, an ONNX model or a stored case")->required();
  add_target(shrink, target)->required();
  shrink.add_option("--time", shrink_seconds, "When to stop and write the smallest case so far (10m)")
      ->transform(duration())
      ->check(positive());
  shrink.add_option("--out", folder, "The finding's folder")->required();
  shrink.callback([&] { status = shrink_command(failing, target.one(), folder, shrink_seconds); });

  CLI::App& replay = add_command(app, "replay", "Run a finding again, or all those of a campaign");
  replay.add_option("folder", folder, "A finding, a campaign, or a file from libFuzzer")->required();
  add_target(replay, target);
  add_gate(replay, gate);
  replay.callback([&] { status = replay_command(folder, target, gate); });

  CLI::App& report = add_command(app, "report", "List a campaign's findings and write its report.html anew");
  report.add_option("folder", folder, "A campaign, or a finding whose report to print")->required();
  Path baseline_to_write;
  report.add_option("--write-baseline", baseline_to_write, "Add the findings to this baseline, or start it")
      ->excludes(add_gate(report, gate));
  report.callback([&] { status = report_command(folder, gate, baseline_to_write); });

  std::vector<Path> campaigns;
  CLI::App& merge = add_command(app, "merge", "Unite the findings, counts and corpora of campaigns");
  merge.add_option("folder", campaigns, "Campaigns; they are left as they are")->required();
  merge.add_option("--out", folder, "The whole; what is there is kept")->required();
  add_gate(merge, gate);
  merge.callback([&] { status = merge_command(campaigns, folder, gate); });

  std::vector<Path> corpora;
  CLI::App& minimize =
      add_command(app, "minimize", "Keep the few cases of a corpus that reach all that it does");
  minimize.add_option("folder", corpora, "Corpora; they are left as they are")->required();
  add_target(minimize, target)->required();
  minimize.add_option("--out", folder, "The smaller corpus")->required();
  minimize.callback([&] { status = minimize_command(corpora, target.one(), folder); });

  bool markdown = false;
  CLI::App& ops = *app.add_subcommand("ops", "List the operators");
  ops.add_flag("--markdown", markdown, "As a Markdown table");
  ops.callback([&] { status = ops_command(markdown); });

  app.add_subcommand("targets", "List the targets")->callback([&] { status = targets_command(); });

  if (!arguments.empty() && arguments[0] == "--complete") {
    for (const std::string& word : completions(app, std::span(arguments).subspan(1)))
      fmt::print("{}\n", word);
    return kClean;
  }
  try {
    std::ranges::reverse(arguments);  // as CLI11 wants them
    app.parse(std::move(arguments));
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? kClean : kBadInput;
  }
  return status;
}

int fail(const std::exception& error, Exit status) {
  fmt::print(stderr, "opsieve: {}\n", error.what());
  return status;
}

}  // namespace

int run_command(std::vector<std::string> arguments) {
  // Each case frees what the next one allocates: handing it to the kernel in between would cost more than the
  // arithmetic.
  mallopt(M_TRIM_THRESHOLD, 32 << 20);
  mallopt(M_MMAP_THRESHOLD, 4 << 20);
  try {
    return run(std::move(arguments));
  } catch (const TargetError& error) {
    return fail(error, kNothingJudged);
  } catch (const Unsupported& error) {
    return fail(error, kNothingJudged);
  } catch (const Interrupted& error) {
    return fail(error, kNothingJudged);
  } catch (const std::exception& error) {
    return fail(error, kBadInput);
  }
}

}  // namespace opsieve
