#pragma once

#include <deque>

#include "bounds/compare.hpp"
#include "generate/mix.hpp"
#include "generate/steering.hpp"

namespace opsieve {

/// A node, as far as it is decided.
struct Draft {
  const Operator* op = nullptr;
  std::vector<OperandId> inputs;  ///< may hold kOpen and kOmitted; those past the end are open
  std::vector<Attribute> attributes;
  bool plain = false;            ///< whatever is optional and not given stays absent
  bool connected = false;        ///< it must read the result of an earlier node
  bool may_stand_apart = false;  ///< even so, where no earlier result suits it
  int outputs = 0;               ///< 0 leaves it open
  std::optional<int> break_at;
  /// If set, every open input becomes a new leaf of this kind.
  std::optional<Lifetime> leaves;
  /// With `leaves`: it must read this tensor, as the first input that the tensor suits.
  OperandId reads = kOpen;
  /// Part of a pattern: its results need not be narrow, and later nodes are not offered them.
  bool interior = false;
};

/// Whether a computed tensor is made an output.
enum class Exposure : uint8_t { drawn, never, always };

/// Grows a graph node by node, with the bounds of every tensor at hand.
class Builder final : private Supplier {
 public:
  /// How far the graph had grown.
  struct Mark {
    size_t operands = 0;
    size_t operations = 0;
    size_t inputs = 0;
    size_t pool = 0;
    size_t subgraphs = 0;
  };

  Builder(const Mix& mix, Random& random, Steering& steering);

  /// Completes, evaluates and appends the node. False, with nothing changed, if that fails or if its results
  /// could not be judged.
  bool try_add(const Draft& draft);

  /// Whether the last draft failed because no earlier result suited it.
  bool stood_apart() const { return stood_apart_; }

  /// As try_add, for an operation that has all but its outputs. Its inputs may hold kOmitted.
  bool try_add_whole(Operation operation, int outputs);

  /// A tensor of the graph that is not constant, mostly a recent one.
  std::optional<Argument> find(const Wanted& wanted);
  bool is_worth_judging(OperandId id);
  /// Lets later nodes read a result, if it is worth judging.
  bool try_offer_later(OperandId id);
  void set_exposure(OperandId id, Exposure exposure) { exposures_[id] = exposure; }
  /// By operand.
  const std::vector<Exposure>& exposures() const { return exposures_; }

  Mark mark() const;
  void rewind(const Mark& mark);

  Argument make_leaf(DType type, Shape shape, const Values& values) override;
  Argument make_literal(Tensor tensor) override;
  Argument add_leaf(DType type, Shape shape, Buffer buffer, Lifetime lifetime);

  /// An input of a subgraph.
  OperandId add_input(Bounds bounds);
  /// Takes in the main graph of `inner`, with all that it refers to, and gives an operand that stands for it.
  OperandId add_subgraph(Case inner);

  Steering& steering() { return steering_; }
  /// The tensors that later nodes may read, oldest first.
  const std::vector<OperandId>& pool() const { return pool_; }
  Random& random() override { return random_; }
  const Mix& mix() const { return mix_; }
  Case& content() { return content_; }
  int node_count() const { return static_cast<int>(content_.main.operations.size()); }
  const Bounds& bounds(OperandId id) const { return values_[id]; }
  /// Per node, the name of its operator's version and types.
  const std::vector<uint64_t>& kernels() const { return kernels_; }

  /// Gives up the bounds of every operand.
  std::vector<Bounds> take_values();

 private:
  const Style& style() const override { return mix_.style; }
  std::optional<Argument> offer(const Wanted& wanted) override;
  DType wish_type(TypeSet allowed) override;
  int wish_rank(Range allowed) override;
  Shape wish_shape(int rank) override;
  int64_t wish_size() override;
  bool admit(uint64_t kernel) override;

  OperandId add_operand(Operand operand, Bounds bounds);
  const Survey& survey_of(OperandId id);
  bool suits(OperandId id, const Wanted& wanted);
  bool is_within_size(OperandId id) const;
  bool append(const Draft& draft, Completed completed);
  void push(Operation operation);
  bool accept_results(size_t first, size_t end, bool interior = false);
  /// Undoes what `add` did, unless it says true.
  bool attempt(FunctionRef<bool()> add);

  const Mix& mix_;
  Random& random_;
  Steering& steering_;
  Case content_;
  std::deque<Bounds> values_;  ///< by operand; they must stay where they are
  std::vector<std::optional<Survey>> surveys_;
  std::vector<OperandId> pool_;
  std::vector<Exposure> exposures_;
  std::vector<uint64_t> kernels_;

  // Of the node at hand.
  uint64_t kernel_ = 0;
  bool connected_ = false;
  bool must_connect_ = false;
  bool may_stand_apart_ = false;
  bool stood_apart_ = false;
  bool has_leaf_ = false;
  std::optional<Lifetime> leaves_;
  OperandId reads_ = kOpen;
};

}  // namespace opsieve
