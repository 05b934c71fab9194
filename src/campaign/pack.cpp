#include "campaign/pack.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <ranges>

#include "campaign/settings.hpp"
#include "formats/export.hpp"
#include "graph/edit.hpp"

namespace opsieve {
namespace {

/// Keeps a graph's subgraphs and named sizes apart from those of the other members.
Graph set_apart(Graph graph, int first_subgraph, size_t member) {
  for (Operand& operand : graph.operands) {
    if (operand.lifetime == Lifetime::subgraph) operand.subgraph += first_subgraph;
    for (std::string& name : operand.dim_names) {
      if (!name.empty() && name != "?") name += std::to_string(member);
    }
  }
  return graph;
}

std::vector<Feed> last_feeds(const Case& content, size_t rerun) {
  if (!content.reruns.empty()) return content.reruns[std::min(rerun, content.reruns.size() - 1)];
  std::vector<Feed> feeds;
  for (const OperandId id : content.main.inputs)
    feeds.emplace_back(content.main.operands[id].shape, content.main.operands[id].buffer);
  return feeds;
}

std::vector<std::string_view> words_of(std::string_view text) {
  const auto alike = [](unsigned char a, unsigned char b) {
    return std::isalnum(a) != 0 && std::isalnum(b) != 0;
  };
  std::vector<std::string_view> words;
  for (const auto word : text | std::views::chunk_by(alike)) words.emplace_back(word.begin(), word.end());
  return words;
}

/// The operand that the exporter has given a name such as "t12"; -1 for any other word.
OperandId operand_named(std::string_view word) {
  OperandId id = -1;
  const bool parses = word.size() > 1 && std::string_view("txc").contains(word[0]) &&
                      std::from_chars(word.begin() + 1, word.end(), id).ptr == word.end();
  return parses ? id : -1;
}

using Group = std::vector<Trial*>;

/// The members whose operands an error names or, failing that, whose operators. It only says where to look
/// first.
Group named_in(std::string_view message, Members members) {
  const std::vector<std::string_view> words = words_of(message);
  Group by_operand;
  Group by_operator;
  OperandId first = 0;
  for (Trial* member : members) {
    const Graph& graph = member->content.main;
    const auto end = static_cast<OperandId>(first + graph.operands.size());
    const auto is_own = [&](OperandId id) { return id >= first && id < end; };
    const auto is_named = [&](const Operation& operation) {
      return std::ranges::contains(words, operation.op);
    };
    if (std::ranges::any_of(words, is_own, operand_named)) by_operand.push_back(member);
    if (std::ranges::any_of(graph.operations, is_named)) by_operator.push_back(member);
    first = end;
  }
  return by_operand.empty() ? by_operator : by_operand;
}

class Unpacker {
 public:
  Unpacker(Worker& worker, Members members, FunctionRef<void(const Case&, const Failure&)> failed)
      : worker_(worker), all_(members), failed_(failed), verdicts_(members.size()) {}

  std::vector<Verdict> run() && {
    if (worker_.info().slow_to_load) {
      for (Trial* member : all_) member->job.settings = all_[0]->job.settings;
      settle(all_);
    } else {
      settle_apart(all_);
    }
    for (Verdict& verdict : verdicts_)
      verdict.target_seconds += shared_seconds_ / static_cast<double>(all_.size());
    return std::move(verdicts_);
  }

 private:
  Verdict& verdict_of(const Trial* member) {
    return verdicts_[std::ranges::find(all_, member) - all_.begin()];
  }
  bool passes(const Trial* member) { return verdict_of(member).kind == Verdict::pass; }

  /// True if any of them does not pass.
  bool settle_apart(Members members) {
    for (const Trial* member : members) {
      worker_.submit(member->job, is_small(member->content));
      verdict_of(member) = judge(worker_, *member, worker_.collect());
    }
    return !std::ranges::all_of(members, [this](const Trial* member) { return passes(member); });
  }

  /// Gives each member its verdict. True if a failure of theirs, together or alone, has been pinned down.
  bool settle(Members members) {
    if (members.size() <= 1) return settle_apart(members);
    const Trial pack = pack_of(members, worker_.info().format);
    Outcome outcome = worker_.run(pack.job);
    shared_seconds_ += outcome.seconds;
    const auto is_whole = [&](const auto& outputs) {
      return outputs.size() == pack.content.main.outputs.size();
    };
    if (outcome.status == Status::ok && !outcome.changed_input &&
        std::ranges::all_of(outcome.outputs, is_whole))
      return share_out(members, std::move(outcome));
    if (break_up(members, outcome)) return true;
    return outcome.status != Status::unsupported && try_together(members);
  }

  bool share_out(Members members, Outcome outcome) {
    Group innocent;
    bool only_in_pack = false;
    size_t first = 0;
    for (Trial* member : members) {
      const size_t count = member->content.main.outputs.size();
      Outcome own;
      for (std::vector<Tensor>& run : std::span(outcome.outputs).first(member->job.runs.size()))
        own.outputs.emplace_back(std::from_range,
                                 std::views::as_rvalue(std::span(run).subspan(first, count)));
      first += count;
      verdict_of(member) = judge(worker_, *member, std::move(own));
      if (verdict_of(member).kind == Verdict::failed && !settle_apart({&member, 1})) only_in_pack = true;
      if (passes(member)) innocent.push_back(member);
    }
    return (only_in_pack && try_together(innocent)) || innocent.size() < members.size();
  }

  bool break_up(Members members, const Outcome& outcome) {
    // Halving would wait for the same member again and again.
    if (outcome.status == Status::hung) return settle_apart(members);
    Group suspects = named_in(outcome.message, members);
    if (suspects.empty() || suspects.size() == members.size())
      suspects.assign_range(members.first(members.size() / 2));
    Group rest(std::from_range, members);
    std::erase_if(rest, [&](const Trial* member) { return std::ranges::contains(suspects, member); });
    const bool explained = settle(suspects);
    return settle(rest) || explained;
  }

  /// For members that pass apart. True if they fail together.
  bool try_together(Members members) {
    if (members.size() < 2) return false;
    Trial pack = pack_of(members, worker_.info().format);
    pack.expected.resize(pack.job.runs.size());
    for (size_t run = 0; run < pack.expected.size(); ++run) {
      for (const Trial* member : members)
        pack.expected[run].append_range(member->expected[std::min(run, member->expected.size() - 1)]);
    }
    const Verdict verdict = run_trial(worker_, pack);
    shared_seconds_ += verdict.target_seconds;
    if (verdict.kind == Verdict::failed) failed_(pack.content, verdict.failure);
    return verdict.kind == Verdict::failed;
  }

  Worker& worker_;
  Members all_;
  FunctionRef<void(const Case&, const Failure&)> failed_;
  std::vector<Verdict> verdicts_;
  double shared_seconds_ = 0;
};

}  // namespace

Trial pack_of(Members members, ModelFormat format) {
  const Case& first = members[0]->content;
  Trial pack{.content = {.opset = first.opset, .relaxed = first.relaxed},
             .job = {.settings = members[0]->job.settings}};
  Case& whole = pack.content;
  for (const Trial* member : members)
    pack.job.runs.resize(std::max(pack.job.runs.size(), member->job.runs.size()));
  whole.reruns.resize(pack.job.runs.size() - 1);
  for (size_t index = 0; index < members.size(); ++index) {
    const Case& part = members[index]->content;
    const Job& job = members[index]->job;
    const auto first_subgraph = static_cast<int>(whole.referenced.size());
    append_graph(whole.main, set_apart(part.main, first_subgraph, index));
    for (const Graph& body : part.referenced)
      whole.referenced.push_back(set_apart(body, first_subgraph, index));
    whole.integer_kernels |= part.integer_kernels;
    for (size_t run = 0; run < pack.job.runs.size(); ++run) {
      pack.job.runs[run].append_range(job.runs[std::min(run, job.runs.size() - 1)]);
      if (run > 0) whole.reruns[run - 1].append_range(last_feeds(part, run - 1));
    }
  }
  pack.job.model = export_model(whole, format);
  return pack;
}

std::vector<Verdict> run_packed(Worker& worker, Members members,
                                FunctionRef<void(const Case&, const Failure&)> failed) {
  return Unpacker(worker, members, failed).run();
}

}  // namespace opsieve
