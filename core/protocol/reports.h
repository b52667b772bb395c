// What the worker finds out about a model on demand: its passes, code, accuracy and tensors.
//
// Every number here is finite, but for the values of a slice.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/ir/graph.h"
#include "core/target/backend_info.h"

namespace spanlight {

/// The stages that are named after no pass: the file's own graph, the first IR, and the last.
inline constexpr const char* kSourceStage = "source";
inline constexpr const char* kImportedStage = "imported";
inline constexpr const char* kFinalStage = "final";

/// A node that is in the stage before a pass, and not after it.
struct DroppedNode {
  /// As in Fate. A node that no output depends on is Dead.
  enum class Cause : uint8_t { Rewritten, Merged, Folded, Identity, Dead };
  NodeId node;
  std::string op;
  /// The first is its home.
  std::vector<SpanId> spans;
  Cause cause = Cause::Dead;
  /// The node that does its work after the pass, with that node's label and home.
  std::optional<NodeId> heir;
  std::string heir_op;
  SpanId heir_home;
};

struct PassRecord {
  enum class State : uint8_t {
    Ran,
    /// It is in `disabled_passes`.
    Disabled,
    /// `level` is above the model's `optimization`.
    AboveLevel,
    /// No rule asks for its backend, or for a precision.
    NotNeeded,
  };
  /// Also the name of the stage after it.
  std::string name;
  /// What it does, in a sentence.
  std::string description;
  /// The lowest optimization level that runs it.
  int level = 0;
  bool can_be_disabled = false;
  State state = State::Ran;

  // The rest is set only where it ran.
  std::string stage_before;
  double milliseconds = 0;
  int64_t nodes_before = 0;
  int64_t nodes_after = 0;
  std::vector<NodeId> added;
  /// The nodes that kept their ids, and differ in more than the ids of their operands.
  std::vector<NodeId> changed;
  std::vector<DroppedNode> dropped;
};

/// Every pass in order, those that did not run too. core/protocol/story.h puts it into words.
struct PassReport {
  std::vector<PassRecord> passes;
};

struct CodeText {
  /// One of its backend's, or `call` for what an offloaded kernel calls.
  CodeForm form;
  std::string text;
};

struct KernelCode {
  std::string kernel;
  std::string device;
  Backend backend = kNative;
  /// The processor that the code is for: `znver4`, `sm_90`. Empty where a library brings its own code.
  std::string target;
  /// Whether that is a typical one of its kind, since this machine lacks the device.
  bool is_target_assumed = false;
  /// From the highest level to the lowest. Never empty.
  std::vector<CodeText> forms;
};

enum class Verdict : uint8_t {
  /// Within the tolerance, with any NaN or infinity just where LibTorch has it.
  Matches,
  Diverges,
  /// It draws random numbers, has a few ties that rounding tipped, or follows an op that LibTorch cannot run.
  NotComparable,
  /// It equals no value of the source graph, as with a step in the middle of one PyTorch op.
  NoCounterpart,
};

/// The results of one kernel against LibTorch's on the same operands, or one output of the model against
/// LibTorch's on the same inputs.
struct Comparison {
  /// The kernel's Group in the final stage, or the output's name.
  std::string name;
  /// The kernel's nodes in the final stage; the last gives the result. For an output, its producer.
  std::vector<NodeId> nodes;
  /// The spans of all those nodes. The first is the layer to name.
  std::vector<SpanId> spans;
  std::string device;
  Backend backend = kNative;
  /// Row-major.
  TensorType type;
  Verdict verdict = Verdict::NoCounterpart;
  /// The largest difference between finite elements, over the size of LibTorch's values. Above `tolerance` it
  /// diverges, so `error / tolerance` suits a colour scale. Elements that are NaN or infinite on one side
  /// only count as an error of at least 1.
  double error = 0;
  double tolerance = 0;
  double max_absolute_error = 0;
  /// The elements beyond the tolerance.
  int64_t mismatches = 0;
  int64_t nans = 0;
  int64_t reference_nans = 0;
  /// Without those that a mask puts there on purpose.
  int64_t infinities = 0;
  int64_t reference_infinities = 0;
  /// A sentence on the worst element, or on why there is no comparison.
  std::string detail;
};

struct VerifyReport {
  /// In the order they run.
  std::vector<Comparison> kernels;
  std::vector<Comparison> outputs;
  /// Indices in `kernels`. The first NaN or infinity may be one that LibTorch makes too, which is no
  /// divergence.
  std::optional<size_t> first_divergence;
  std::optional<size_t> first_nan;
  std::optional<size_t> first_infinity;
  /// Whether LibTorch could run the model, and no kernel and no output diverges.
  bool passed = false;
  /// The finding, in a sentence or two.
  std::string summary;
  /// The inputs whose values nobody gave.
  std::vector<std::string> made_up_inputs;
  std::vector<std::string> notes;
};

/// A window on two axes of a tensor, in logical order whatever its layout.
struct SliceWindow {
  /// The first element's index on each axis. Missing entries are 0, and all are clamped to the shape.
  std::vector<int64_t> start;
  /// Negative axes count from the end. A tensor of rank 1 is one row, and one of rank 0 one cell.
  int64_t row_axis = -2;
  int64_t column_axis = -1;
  int64_t rows = 32;
  int64_t columns = 32;

  friend bool operator==(const SliceWindow&, const SliceWindow&) = default;
};

struct TensorSlice {
  /// As it was cut: clamped, with `start` in full and each axis from 0, or -1 where the rank has none.
  SliceWindow window;
  /// Row by row.
  std::vector<double> values;
  /// The same, each in the shortest spelling that is exact for its dtype.
  std::vector<std::string> texts;
};

struct TensorReport {
  /// The weight's or input's name, or the layer's.
  std::string name;
  /// Row-major.
  TensorType type;
  /// Over the finite elements; 0 where there are none.
  double minimum = 0;
  double maximum = 0;
  double mean = 0;
  double deviation = 0;
  int64_t nans = 0;
  int64_t infinities = 0;
  int64_t zeros = 0;
  /// Counts of the finite elements, in equal bins from `minimum` to `maximum`. One bin where those are equal.
  std::vector<int64_t> histogram;
  TensorSlice slice;
  /// Such as that bfloat16 was saved as float32.
  std::vector<std::string> notes;
};

}  // namespace spanlight
