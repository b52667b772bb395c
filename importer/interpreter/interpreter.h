// Runs a source graph on types in place of tensors, and leaves the IR behind.
//
// This is abstract interpretation. Sizes, numbers, lists and dicts are computed as Python would compute them,
// while a tensor is only a type and the IR value of its contents. So a branch on a size takes one arm, a
// short loop unrolls, and an op on tensors adds nodes. calls.h lists the kinds of call, and heap.h says how
// views and writes become a functional graph. docs/contributing/importer.md gives an overview.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "importer/aten/converter.h"
#include "importer/convert.h"
#include "importer/interpreter/heap.h"
#include "importer/interpreter/stride_probe.h"
#include "importer/interpreter/symbols.h"

namespace spanlight {

class FileMemory;

/// One call of a tensor op, whose arguments hold plain lists and references into the heap.
struct Invocation {
  const SourceNode& node;
  Attributes arguments;
  /// Whether anything reads each return.
  std::vector<bool> wanted;
};

/// A failure whose message already names the layer in which it happened.
template <typename Kind>
class Located : public Kind {
 public:
  Located(const std::string& place, SpanId at, const std::exception& failure)
      : Kind(cat("In ", place, ", ", failure.what())), span(at), cause(failure.what()) {}

  SpanId span;
  Error cause;
};

class Interpreter {
 public:
  Interpreter(const SourceModel& model, const ConvertOptions& options, const Symbols& symbols,
              StrideProbe::Mode strides, bool holds_codes);

  /// Converts the model's body. Throws Unconvertible where the IR cannot express it.
  Conversion run();

  /// Runs a block on values for its parameters, and gives its results.
  Attribute::List run(const SourceBlock& block, const Attribute::List& parameters);
  /// What an argument or a result of the source graph holds now.
  Attribute resolve(const Attribute& argument) const;

  const SourceModel& model() const { return *model_; }
  bool is_torchscript() const { return model_->info.format.starts_with("TorchScript"); }
  /// Whether a quint8 tensor is held as plain codes, and not as one of LibTorch's.
  bool holds_codes() const { return holds_codes_; }
  const ConvertOptions& options() const { return *options_; }
  const Symbols& symbols() const { return *symbols_; }
  Heap& heap() { return heap_; }
  StrideProbe& strides() { return strides_; }
  Regions& regions() { return regions_; }
  Builder& builder() { return regions_.builder(); }

  /// What the file records of a node's result, if it is a tensor.
  const SourceType* recorded_type(const Attribute& result) const;
  /// Whether anything reads a node's result, or an item of it.
  bool is_read(const Attribute& result) const;
  /// Counts work that the size of the source graph does not bound, and throws past the limit.
  void count_steps(uint64_t steps);
  /// Whether loops have taken so many steps that no more should be unrolled.
  bool is_unroll_budget_spent() const { return steps_ > source_nodes_ + limits::kRepeatedSteps.most / 2; }
  void record(SourceCall call) { source_calls_.push_back(std::move(call)); }
  /// Reports a problem, once however often the op runs.
  void report(Problem problem);
  /// Whether some op's result had another rank or dtype than the file records. The records of the values that
  /// are computed from it may then be wrong too.
  bool has_misrecorded_type() const { return has_misrecorded_type_; }
  void note_misrecorded_type() { has_misrecorded_type_ = true; }
  /// A write that the model itself makes.
  void write(const Attribute& tensor, Value value);

 private:
  void mark_reads(const SourceBlock& block);
  void mark_read(const Attribute& argument);
  std::vector<Port> add_inputs(FileMemory& memory);
  void add_outputs(const Attribute& result, const std::string& name, std::vector<Value>& values,
                   std::vector<Port>& ports);
  void execute(const SourceNode& node);
  Attribute::List evaluate(const SourceNode& node);
  void bind(const Attribute& result, const Attribute& value, size_t first_new_node);

  const SourceModel* model_;
  const ConvertOptions* options_;
  const Symbols* symbols_;
  Regions regions_;
  Heap heap_{regions_};
  StrideProbe strides_;
  bool holds_codes_;
  bool has_misrecorded_type_ = false;
  /// Both indexed by source value.
  std::vector<Attribute> environment_;
  std::vector<bool> is_read_;
  uint64_t source_nodes_ = 0;
  uint64_t steps_ = 0;
  std::vector<Problem> problems_;
  std::vector<SourceCall> source_calls_;
  std::set<std::pair<std::optional<SpanId>, std::string>> reported_;
};

/// `layer1.0.conv1 (aten::conv2d_1)`
std::string describe_location(const Origins& origins, SpanId span);

}  // namespace spanlight
