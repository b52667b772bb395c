// Compiles a reference for the host, so that it stores each value that is to be compared.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "app/session/samples.h"
#include "app/tensors/codes.h"
#include "core/options/options.h"
#include "core/runtime/program.h"

namespace spanlight {

struct WantedValue {
  /// In the plain graph.
  Value root;
  /// Where the reference holds the value in several dtypes, the one to take. Absent for the widest.
  std::optional<DType> dtype;
};

/// The result of a kernel.
struct HeldValue {
  Value value;
  TensorType type;
  std::optional<CodeGrid> grid;
  SpanId home;
};

struct ReferenceProgram {
  std::unique_ptr<Program> program;
  /// For each wanted value. Absent where a pass has done away with it.
  std::vector<std::optional<HeldValue>> held;
};

struct ReferenceJob {
  const Graph& plain;
  /// It must outlive the program.
  const Origins& origins;
  /// Only the level, the disabled passes and the precision rules count.
  const ModelOptions& options;
  /// They calibrate int8.
  const Samples& samples;
  std::span<const WantedValue> wanted;
  ProgramOptions program_options;
};

/// Its kernels are fused as usual, but end at each wanted value.
ReferenceProgram load_reference(const ReferenceJob& job);

}  // namespace spanlight
