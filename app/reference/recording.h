// The tensor ops that some spans ran in LibTorch, in a straight line, with the tensors that go in and out.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "importer/source_graph.h"

namespace spanlight {

/// Points to an `at::Tensor`, which has strides and may be quantized.
using TorchTensor = std::shared_ptr<void>;

struct RecordedTensor {
  enum class Role : uint8_t { Input, Weight, Result };

  Role role = Role::Result;
  TensorType type;
  /// A weight's full name. Empty for a constant that the model has no name for.
  std::string name;
  /// What gave an input in the model.
  std::optional<SpanId> source;
  /// Of an input or a weight, as the first recorded op to read it found it.
  TorchTensor value;
  /// Whether a recorded op writes it, also through a view.
  bool is_written = false;
};

struct RecordedArgument {
  /// Empty where only its position is known.
  std::string name;
  /// An Operand numbers a recorded tensor. An Object describes a constant of PyTorch: `torch.channels_last`.
  Attribute value;
  bool is_by_name = false;
};

struct RecordedOp {
  /// As in SourceNode.
  std::string target;
  std::string overload;
  /// Without those that have their defaults.
  std::vector<RecordedArgument> arguments;
  /// For each return an Operand, a list of them, or None where it is no tensor.
  std::vector<Attribute> results;
  SpanId span;
};

struct RecordedOutput {
  Operand tensor;
  TorchTensor expected;
};

struct RecordedSpans {
  std::vector<RecordedTensor> tensors;
  std::vector<RecordedOp> ops;
  std::vector<RecordedOutput> outputs;
  /// Whether an op drew random numbers. The recorded ops draw theirs as after `torch.manual_seed(0)`.
  bool is_random = false;
  /// The first op that made a number or a branch out of a tensor's values, which the ops hold as it came out.
  std::optional<SpanId> first_decision;
  /// Why LibTorch did not get to the model's end, though it ran all the spans.
  std::string later_failure;
};

struct SavedTensor {
  std::string name;
  TorchTensor tensor;
  /// Whether to save its bits as integers of the same width.
  bool is_saved_as_bits = false;
};

}  // namespace spanlight
