// What is known of a model besides its graph.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/ir/origins.h"
#include "core/ir/tensor_type.h"

namespace spanlight {

enum class Severity : uint8_t { Note, Warning, Error };

/// What the window can offer to do about a problem.
enum class Remedy : uint8_t { None, GiveShapes, TreatAsEval, LoadOps, Export };

/// Something that the user should know of a model: a fallback, a guess, a limit.
struct Problem {
  Severity severity = Severity::Warning;
  std::string message;
  /// Where, if it is about one op or weight.
  std::optional<SpanId> span;
  Remedy remedy = Remedy::None;
};

/// An input or output under the user's name for it.
struct Port {
  std::string name;
  /// Absent where the file does not say and the user has not yet.
  std::optional<TensorType> type;
  /// As in Result.
  std::vector<std::string> labels;
};

struct ModelInfo {
  /// `torch.export`, `TorchScript, traced`, `safetensors` and so on.
  std::string format;
  /// The device that the file records, such as `cuda:0`.
  std::string saved_device;
  /// The programs of an archive that holds several, and the one that was read.
  std::vector<std::string> programs;
  std::string program;
  Origins origins;
  /// Tensors only, in the order of the graph's inputs and outputs.
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::vector<Problem> problems;
};

}  // namespace spanlight
