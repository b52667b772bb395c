// The interface through which the importer and the executor reach LibTorch.
//
// A foreign call is the attributes of an `opaque` node: `target` (`aten::nonzero`), `overload`, and the op's
// arguments under their names in its schema, with an Operand for each tensor. Its results are its tensors
// and run-time numbers, flattened. A node marked `random` is never folded or deduplicated.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/ir/attribute.h"
#include "core/ir/tensor.h"

namespace spanlight {

/// Takes and gives row-major tensors. It writes none of its arguments, and its results share no memory
/// with them.
using ForeignFunction = std::function<std::vector<Tensor>(const std::vector<Tensor>&)>;

class ForeignRuntime {
 public:
  virtual ~ForeignRuntime() = default;

  /// Throws where the op is unknown or is refused.
  virtual ForeignFunction prepare(const Attributes& call) = 0;
  /// The results' types from a call on meta tensors, where the op supports one.
  virtual std::optional<std::vector<TensorType>> infer(const Attributes& call,
                                                       const std::vector<TensorType>& operands) = 0;
  /// Loads a library of custom ops.
  virtual void load_ops(const std::string& path) = 0;
  virtual void set_threads(int threads) = 0;
};

/// Loading LibTorch takes about a second, so it is asked for only where a model needs it.
using ForeignProvider = std::function<ForeignRuntime&()>;

}  // namespace spanlight
