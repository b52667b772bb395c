// The interface through which the importer and the executor reach LibTorch.
//
// A foreign call is the attributes of an `opaque` node: `target` (`aten::nonzero`), `overload`, and the op's
// arguments under their `argument_key`, with an Operand for each tensor or run-time number. An argument that
// the op's schema lacks is there only to be shown. The call's results are its returns, flattened, then the
// arguments that `writes` names, as the op left them; with `keep`, only the returns at those positions count.
// A node marked `random` is never folded or deduplicated.
#pragma once

#include <array>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/ir/attribute.h"
#include "core/ir/tensor.h"

namespace spanlight {

/// The target that runs the TorchScript module in the attribute `module`. Its results are tensors only.
inline constexpr std::string_view kWholeModelTarget = "torchscript::module";

/// Where a call holds an op's argument: under its name, unless the call itself uses that.
inline std::string argument_key(std::string name) {
  for (const std::string_view taken : {"target", "overload", "module", "keep", "writes", "random"}) {
    if (name == taken) return name + '_';
  }
  return name;
}

/// c10's number for each DType, in the order of that enumeration.
inline constexpr std::array<int64_t, 21> kDTypeCodes{11, 0,  1, 2, 3,  4,  5,  15, 6,  7, 27,
                                                     28, 29, 8, 9, 10, 24, 23, 13, 12, 14};

inline int64_t dtype_code(DType dtype) { return kDTypeCodes.at(static_cast<size_t>(dtype)); }

inline std::optional<DType> dtype_from_code(int64_t code) {
  for (size_t index = 0; index < kDTypeCodes.size(); ++index) {
    if (kDTypeCodes.at(index) == code) return static_cast<DType>(index);
  }
  return std::nullopt;
}

/// What an op does besides giving results.
struct ForeignEffects {
  bool is_random = false;
  /// The arguments that it writes.
  std::vector<std::string> written;
  /// For each return, the written argument that it is, or nothing.
  std::vector<std::string> returned;
};

struct ForeignValue {
  TensorType type;
  /// A Python number, which travels as a 0-d tensor.
  bool is_number = false;
};

/// One return of an op. A value is absent where it is None, or neither a tensor nor a number.
struct ForeignReturn {
  std::vector<std::optional<ForeignValue>> values;
  bool is_list = false;
};

/// A tensor as PyTorch lays it out in memory.
struct StridedType {
  TensorType type;
  std::vector<int64_t> strides;
  /// Whether a return shares memory with an operand.
  bool is_view = false;
};

/// Takes and gives row-major tensors. It writes none of its arguments, and its results share no memory
/// with them.
using ForeignFunction = std::function<std::vector<Tensor>(const std::vector<Tensor>&)>;

class ForeignRuntime {
 public:
  virtual ~ForeignRuntime() = default;

  /// Throws where the op is unknown or is refused.
  virtual ForeignFunction prepare(const Attributes& call) = 0;
  /// Absent where the op is unknown.
  virtual std::optional<ForeignEffects> effects(const std::string& target, const std::string& overload) = 0;
  /// The returns' types from calls on meta tensors, else on sample values. A size that depends on the values,
  /// or on an operand's unknown size, is unknown. Throws where the op accepts no such call.
  virtual std::vector<ForeignReturn> infer(const Attributes& call,
                                           const std::vector<TensorType>& operands) = 0;
  /// How the returns, flattened, lie in memory, from a call on sample values. One that is not a strided
  /// tensor is absent. Throws where the op accepts no such call.
  virtual std::vector<std::optional<StridedType>> strides(const Attributes& call,
                                                          const std::vector<StridedType>& operands) = 0;
  /// Loads a library of custom ops.
  virtual void load_ops(const std::string& path) = 0;
  virtual void set_threads(int threads) = 0;
};

/// Loading LibTorch takes about a second, so it is asked for only where a model needs it.
using ForeignProvider = std::function<ForeignRuntime&()>;

}  // namespace spanlight
