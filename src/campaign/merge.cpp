// A merged folder keeps the totals of each campaign that went into it, as parts, and its own are their sum.
// So a campaign that comes again only replaces its part.
#include "campaign/merge.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>
#include <set>

#include "base/require.hpp"
#include "campaign/corpus_folder.hpp"
#include "report/page.hpp"

namespace opsieve {
namespace {

namespace fs = std::filesystem;

struct Part {
  Summary summary;
  Counts counts;

  /// A later state of one campaign has another name, so that no file which a summary lists is ever changed.
  std::string name() const { return fmt::format("{}-{:.0f}", summary.id, summary.seconds * 1000); }
};

struct Input {
  Path folder;
  Summary summary;
  std::vector<Finding> findings;
};

std::string targets_of(const Summary& summary) {
  Strings names;
  for (const Subject& subject : subjects_of(summary))
    names.push_back(subject.label.empty() ? subject.info.name : subject.label);
  return fmt::to_string(fmt::join(names, ", "));
}

std::vector<Input> read_inputs(const std::vector<Path>& folders) {
  std::vector<Input> inputs;
  for (const Path& folder : folders) {
    std::optional<Summary> summary = read_summary(folder);
    require(summary.has_value(), "{} holds no campaign: it has no summary.json", folder.string());
    const Input& input = inputs.emplace_back(folder, *std::move(summary), read_findings(folder));
    require(targets_of(input.summary) == targets_of(inputs[0].summary),
            "{} holds a campaign against {}, and {} one against {}", folder.string(),
            targets_of(input.summary), inputs[0].folder.string(), targets_of(inputs[0].summary));
  }
  return inputs;
}

/// Those that were merged into it, and what has been fuzzed there since.
std::vector<Part> parts_of(const Input& input) {
  Part own{input.summary};
  own.summary.parts.clear();
  own.summary.missing_shards.clear();
  for (const Finding& finding : input.findings) own.counts[finding.id] = finding.count;
  std::vector<Part> parts;
  for (const std::string& name : input.summary.parts) {
    const Path folder = input.folder / "parts" / name;
    std::optional<Summary> summary = read_summary(folder);
    require(summary.has_value(), "{} is missing, so the counts of {} cannot be told apart", folder.string(),
            input.folder.string());
    const Part& part = parts.emplace_back(*std::move(summary), read_counts(folder));
    add_counts(own.summary, part.summary, -1);
    for (const auto& [id, count] : part.counts) own.counts[id] -= count;
  }
  std::erase_if(own.counts, [](const auto& entry) { return entry.second <= 0; });
  if (!own.summary.id.empty()) parts.push_back(std::move(own));
  return parts;
}

std::vector<Part> latest_parts(const std::vector<Input>& inputs) {
  std::map<std::string, Part> by_id;
  for (const Input& input : inputs) {
    for (Part& part : parts_of(input)) {
      require(is_finding_id(part.summary.id), "{}: a campaign's id has only letters and digits",
              input.folder.string());
      const auto [known, is_new] = by_id.try_emplace(part.summary.id, part);
      if (!is_new && part.summary.seconds >= known->second.summary.seconds) known->second = std::move(part);
    }
  }
  return {std::from_range, by_id | std::views::values | std::views::as_rvalue};
}

Strings missing_shards(const std::vector<Part>& parts) {
  std::map<int, std::set<int>> by_count;
  for (const Part& part : parts) by_count[part.summary.shard.count].insert(part.summary.shard.index);
  Strings missing;
  for (const auto& [count, present] : by_count) {
    for (int index = 0; index < std::min(count > 0 ? count : *present.rbegin(), Shard::kMost); ++index) {
      if (!present.contains(index))
        missing.push_back(count > 0 ? fmt::format("{}/{}", index, count) : std::to_string(index));
    }
  }
  return missing;
}

Summary sum_of(const std::vector<Part>& parts, const Summary& first) {
  Summary total{.subject = first.subject, .missing_shards = missing_shards(parts)};
  for (const TargetTotals& target : first.targets) total.targets.push_back({target.subject});
  total.agreement.resize(first.agreement.size());
  for (const Part& part : parts) {
    add_counts(total, part.summary, 1);
    total.parts.push_back(part.name());
    for (const auto& [seed, index] : part.summary.next_case)
      total.next_case[seed] = std::max(total.next_case[seed], index);
    for (const auto scope : {&Summary::operators_in_scope, &Summary::patterns_in_scope}) {
      for (const std::string& name : part.summary.*scope) {
        if (!std::ranges::contains(total.*scope, name)) (total.*scope).push_back(name);
      }
    }
  }
  return total;
}

/// What is there already stays.
void copy_whole(const Path& from, const Path& to) {
  if (fs::exists(to)) return;
  if (fs::is_directory(from)) {
    replace_folder(to, [&](const Path& part) {
      fs::copy(from, part, fs::copy_options::recursive | fs::copy_options::skip_symlinks);
    });
  } else {
    replace_file(to, read_file(from));
  }
}

void copy_cases(const Path& from, const Path& to) {
  for (const Path& path : CorpusFolder(from, {}).take_news())
    copy_whole(path, to / path.lexically_relative(from));
}

void copy_cases(const Input& input, const Path& out, Merged& merged) {
  for (const char* kind : {"unshrunk", "unrepeated"}) {
    if (fs::is_directory(input.folder / kind)) copy_cases(input.folder / kind, out / kind);
  }
  if (!input.summary.corpus) return;
  const Path corpus = input.folder / input.summary.corpus->folder;
  if (!fs::is_directory(corpus)) {
    merged.lost_corpora.push_back(corpus.string());
    return;
  }
  copy_cases(corpus, out / "corpus");
  merged.summary.corpus = CorpusTotals{.folder = "corpus"};
}

std::vector<Finding> unite_findings(const std::vector<Input>& inputs, const std::vector<Part>& parts,
                                    const Path& out) {
  std::map<std::string, Finding> by_id;
  for (const Input& input : inputs) {
    for (const Finding& finding : input.findings) {
      copy_whole(input.folder / "findings" / finding.id, out / "findings" / finding.id);
      by_id.try_emplace(finding.id, finding);
    }
  }
  for (auto& [id, finding] : by_id) {
    int64_t count = 0;
    for (const Part& part : parts) count += part.counts.contains(id) ? part.counts.at(id) : 0;
    finding.count = std::max<int64_t>(count, 1);
  }
  std::vector<Finding> findings(std::from_range, by_id | std::views::values | std::views::as_rvalue);
  std::ranges::sort(findings, {}, rank_of);
  return findings;
}

}  // namespace

Merged unite(const std::vector<Path>& folders, const Path& out) {
  std::vector<Path> all;
  if (fs::exists(out / "summary.json")) all.push_back(out);
  all.append_range(folders);
  const std::vector<Input> inputs = read_inputs(all);
  const std::vector<Part> parts = latest_parts(inputs);

  Merged merged{sum_of(parts, inputs[0].summary), unite_findings(inputs, parts, out)};
  for (const Input& input : inputs) copy_cases(input, out, merged);
  // What the cases reach together is known only once they have run; `minimize` says.
  if (auto& corpus = merged.summary.corpus)
    corpus->cases = std::ssize(CorpusFolder(out / "corpus", {}).take_news());
  for (const Part& part : parts) write_summary(out / "parts" / part.name(), part.summary, part.counts);
  write_summary(out, merged.summary, merged.findings);
  for (const Path& part : std::vector<Path>(fs::directory_iterator(out / "parts"), {})) {
    if (!std::ranges::contains(merged.summary.parts, part.filename().string()) &&
        fs::exists(part / "summary.json"))
      fs::remove_all(part);
  }
  write_page(out, merged.summary, merged.findings);
  return merged;
}

}  // namespace opsieve
