#include "report/records.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <ranges>

#include "base/context.hpp"
#include "base/suggest.hpp"
#include "report/summary.hpp"

namespace opsieve {
namespace {

using Json = nlohmann::json;

constexpr int kFormat = 1;

constexpr std::array<std::string_view, 5> kSeverities = {"wrong-on-ordinary-values", "crash", "refused",
                                                         "wrong-on-special-values", "crash-on-invalid-model"};
constexpr std::array<std::string_view, 7> kMisses = {
    "value", "stray-nan", "stray-infinity", "lost-nan", "lost-infinity", "lost-rounding", "zero-sign"};

template <class Enum>
Enum parse_enum(std::string_view what, const Json& json, std::span<const std::string_view> names) {
  const auto name = json.get<std::string>();
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) throw Invalid(unknown_name(what, name, {names.begin(), names.end()}));
  return static_cast<Enum>(found - names.begin());
}

Fault parse_fault(const Json& json) {
  std::vector<std::string_view> names;
  for (int i = 0; i < kFaultCount; ++i) names.push_back(name_of(static_cast<Fault>(i)));
  return parse_enum<Fault>("kind", json, names);
}

std::string dump(const Json& json) { return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n"; }

/// Returns `read(json)`, with the file's name before any error.
auto read_record(const Path& path, const auto& read) {
  const std::string text = read_text(path);
  return with_context([&] { return path.string(); },
                      [&] {
                        try {
                          const Json json = Json::parse(text);
                          if (const int format = json.at("format"); format > kFormat) {
                            throw Invalid(fmt::format(
                                "format {} needs a newer opsieve; this one reads up to {}", format, kFormat));
                          }
                          return read(json);
                        } catch (const Json::exception& error) {
                          throw Invalid(error.what());
                        }
                      });
}

}  // namespace

NLOHMANN_JSON_SERIALIZE_ENUM(ModelFormat,  // NOLINT(modernize-type-traits)
                             {{ModelFormat::onnx, "onnx"},
                              {ModelFormat::tflite, "tflite"},
                              {ModelFormat::calls, "calls"}})
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(TargetSpec, target, library, python, timeout_seconds,
                                                memory_limit_bytes, options)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(TargetTrait, kind, configuration, source)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(TargetInfo, name, version, library, format, configurations,
                                                passes, traits)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Settings, configuration, threads, disabled_passes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Crash, cause, frames, sanitizer_report, output)
NLOHMANN_JSON_SERIALIZE_ENUM(Damage::Role,  // NOLINT(modernize-type-traits)
                             {{Damage::input, "input"},
                              {Damage::output, "output"},
                              {Damage::workspace, "workspace"}})
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Damage, role, node, distance)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Blame, node, optimizer, pass)
NLOHMANN_JSON_SERIALIZE_ENUM(Verdict::Kind,  // NOLINT(modernize-type-traits)
                             {{Verdict::unsupported, "unsupported"},
                              {Verdict::pass, "pass"},
                              {Verdict::failed, "finding"}})
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Opinion, label, verdict, message)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(TargetTotals, cases, failed, unsupported, target_seconds)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Agreement, both_pass, both_fail, only_first_fails,
                                                only_second_fails)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Reach::Tally, passed, failed, unsupported)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Reach, operators, attributes, edges, patterns, sizes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(CorpusTotals, cases, features, edges, mutants, folder)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Shard, index, count)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Trigger::Part, op, needed, telling, excluded, chosen,
                                                needs_values)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Trigger, parts)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Summary, cases, executions, unsupported, nodes, invalid_cases,
                                                elements, narrow_elements, seconds, target_seconds,
                                                triage_seconds, accepted_invalid, reach, operators_in_scope,
                                                statuses, invalid_statuses, patterns_in_scope, id, shard,
                                                parts, missing_shards)

namespace {

Json subject_json(const Subject& subject) {
  return {{"given", subject.spec},
          {"answered", subject.info},
          {"machine", subject.machine},
          {"directory", subject.directory.string()},
          {"label", subject.label}};
}

Subject subject_from(const Json& json) {
  return {json.at("given"), json.at("answered"), json.value("machine", ""), json.value("directory", ""),
          json.value("label", "")};
}

Json comparison_json(const Summary& summary) {
  Json json = {{"targets", summary.targets},
               {"agreement", summary.agreement},
               {"failed_by_all", summary.failed_by_all}};
  for (size_t i = 0; i < summary.targets.size(); ++i)
    json["targets"][i].update(subject_json(summary.targets[i].subject));
  for (const auto& [i, pair] : std::views::enumerate(label_pairs(summary)))
    json["agreement"][i].update({{"first", pair.first}, {"second", pair.second}});
  return json;
}

void read_comparison(const Json& json, Summary& summary) {
  for (const Json& target : json.at("targets"))
    summary.targets.emplace_back(target.get<TargetTotals>()).subject = subject_from(target);
  json.at("agreement").get_to(summary.agreement);
  summary.agreement.resize(label_pairs(summary).size());
  summary.failed_by_all = json.at("failed_by_all");
}

Json failure_json(const Failure& failure) {
  Json json = {{"settings", failure.settings},
               {"run", failure.run},
               {"operand", failure.operand},
               {"message", failure.message},
               {"crash", failure.crash}};
  if (failure.damage.node >= 0) json["damage"] = failure.damage;
  if (const Bounds& bounds = failure.expected; bounds.type != DType::none) {
    json["expected"] = {{"type", name_of(bounds.type)},
                        {"shape", bounds.shape},
                        {"signed_zeros", bounds.signed_zeros},
                        {"terms", bounds.terms}};
    if (bounds.grid != DType::none) json["expected"]["grid"] = name_of(bounds.grid);
  }
  if (failure.fault == Fault::wrong_value) {
    const Mismatch& mismatch = failure.mismatch;
    // An infinite distance becomes null.
    json["mismatch"] = {{"miss", kMisses.at(static_cast<size_t>(mismatch.miss))},
                        {"position", mismatch.position},
                        {"count", mismatch.count},
                        {"distance", mismatch.distance}};
  }
  return json;
}

Failure failure_from(const Json& json, Fault fault) {
  Failure failure{.fault = fault,
                  .settings = json.at("settings"),
                  .run = json.at("run"),
                  .operand = json.at("operand"),
                  .message = json.at("message"),
                  .crash = json.at("crash"),
                  .damage = json.value("damage", Damage())};
  if (const auto expected = json.find("expected"); expected != json.end()) {
    Bounds& bounds = failure.expected;
    bounds.type = parse_dtype(expected->at("type").get<std::string>());
    expected->at("shape").get_to(bounds.shape);
    bounds.signed_zeros = expected->at("signed_zeros");
    bounds.terms = expected->at("terms");
    if (expected->contains("grid")) bounds.grid = parse_dtype(expected->at("grid").get<std::string>());
  }
  if (const auto mismatch = json.find("mismatch"); mismatch != json.end()) {
    const Json& distance = mismatch->at("distance");
    failure.mismatch = {parse_enum<Miss>("miss", mismatch->at("miss"), kMisses), mismatch->at("position"),
                        mismatch->at("count"), distance.is_null() ? kInf : distance.get<double>()};
  }
  return failure;
}

Json headline(const Finding& finding) {
  Json json = {{"id", finding.id},
               {"kind", name_of(finding.failure.fault)},
               {"title", finding.title},
               {"count", finding.count},
               {"severity", kSeverities.at(static_cast<size_t>(finding.severity))},
               {"found_at", finding.found_at}};
  if (!finding.label.empty()) {
    json.update({{"label", finding.label},
                 {"others", finding.others},
                 {"fails_everywhere", fails_everywhere(finding)}});
  }
  return json;
}

Strings missing(Strings scope, const auto& reached) {
  std::erase_if(scope, [&](const std::string& name) { return reached.contains(name); });
  return scope;
}

Json summary_json(const Summary& summary) {
  Json json = summary;
  json["format"] = kFormat;
  json["target"] = subject_json(summary.subject);
  if (!summary.targets.empty()) json.update(comparison_json(summary));
  if (summary.corpus) json["corpus"] = *summary.corpus;
  json["next_case"] = summary.next_case;
  json["judged_share"] = judged_share(summary);
  json["never_reached"] = {{"operators", missing(summary.operators_in_scope, summary.reach.operators)},
                           {"patterns", missing(summary.patterns_in_scope, summary.reach.patterns)}};
  json["findings"] = Json::array();
  return json;
}

}  // namespace

void write_summary(const Path& folder, Summary summary, const std::vector<Finding>& findings) {
  summary.reach = reach_with_failures(std::move(summary.reach), findings);
  Json json = summary_json(summary);
  for (const Finding& finding : findings) json["findings"].push_back(headline(finding));
  replace_file(folder / "summary.json", dump(json));
}

void write_summary(const Path& folder, const Summary& summary, const Counts& counts) {
  Json json = summary_json(summary);
  for (const auto& [id, count] : counts) json["findings"].push_back({{"id", id}, {"count", count}});
  replace_file(folder / "summary.json", dump(json));
}

std::optional<Summary> read_summary(const Path& folder) {
  if (!std::filesystem::exists(folder / "summary.json")) return {};
  return read_record(folder / "summary.json", [](const Json& json) {
    auto summary = json.get<Summary>();
    summary.subject = subject_from(json.at("target"));
    if (json.contains("targets")) read_comparison(json, summary);
    if (json.contains("corpus")) summary.corpus = json["corpus"].get<CorpusTotals>();
    json.at("next_case").get_to(summary.next_case);
    return summary;
  });
}

void write_finding_record(const Path& folder, const Finding& finding, const Subject& subject) {
  Json json = headline(finding);
  json.update({{"format", kFormat},
               {"target", subject_json(subject)},
               {"traits", finding.traits},
               {"failure", failure_json(finding.failure)},
               {"blame", finding.blame},
               {"rate", finding.rate},
               {"family", finding.family},
               {"triggers", finding.triggers},
               {"earlier", Json::array()}});
  for (const Earlier& earlier : finding.earlier) json["earlier"].push_back(earlier.settings);
  write_file(folder / "finding.json", dump(json));
}

Finding read_finding_record(const Path& folder, Subject* subject) {
  return read_record(folder / "finding.json", [&](const Json& json) {
    if (subject != nullptr) *subject = subject_from(json.at("target"));
    History earlier;
    for (const Json& settings : json.value("earlier", Json::array())) earlier.push_back({nullptr, settings});
    return Finding{.id = json.at("id"),
                   .title = json.at("title"),
                   .severity = parse_enum<Severity>("severity", json.at("severity"), kSeverities),
                   .traits = json.at("traits"),
                   .failure = failure_from(json.at("failure"), parse_fault(json.at("kind"))),
                   .blame = json.at("blame"),
                   .rate = json.at("rate"),
                   .count = json.at("count"),
                   .found_at = json.at("found_at"),
                   .family = json.value("family", ""),
                   .triggers = json.value("triggers", std::vector<Trigger>()),
                   .earlier = std::move(earlier),
                   .label = json.value("label", ""),
                   .others = json.value("others", std::vector<Opinion>())};
  });
}

Counts read_counts(const Path& folder) {
  if (!std::filesystem::exists(folder / "summary.json")) return {};
  return read_record(folder / "summary.json", [](const Json& json) {
    Counts counts;
    for (const Json& entry : json.at("findings")) counts[entry.at("id")] = entry.at("count");
    return counts;
  });
}

}  // namespace opsieve
