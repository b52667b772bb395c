// Asks LibTorch for the strides that a file does not tell, where the model's answer rests on them.
//
// Strides decide whether `reshape` or `contiguous` gives a view, which shows only where one of the two
// tensors is written afterwards, and they decide what `as_strided` reads. Each of PyTorch's kernels chooses
// them in its own way. So a model is converted on guesses until one would show, and then anew, with each op
// called on sample values to see how it lays out its results.
//
// TorchScript records no strides. A .pt2 records those that PyTorch's meta kernels predict, and some of its
// CPU kernels choose others for a channels-last operand.
#pragma once

#include <exception>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/runtime/foreign.h"

namespace spanlight {

class Interpreter;
struct Invocation;

/// Ends a conversion whose answer would rest on guessed strides, so that it starts again and probes them.
class NeedsExactStrides : public std::exception {};

class StrideProbe {
 public:
  enum class Mode : uint8_t {
    Trust,                    ///< The file records the strides, and LibTorch is not at hand.
    TrustUnlessChannelsLast,  ///< The file's strides hold until an op has a channels-last operand.
    Guess,                    ///< The file records none, so they follow PyTorch's usual rules.
    Probe,                    ///< LibTorch runs each op on samples.
  };

  explicit StrideProbe(Mode mode) : mode_(mode) {}

  bool are_probed() const { return mode_ == Mode::Probe; }
  /// Throws NeedsExactStrides where strides are guessed.
  void require_exact() const;
  void note_channels_last() { has_channels_last_ = true; }
  /// Notes that strides decided whether two storages are one.
  void note_view_or_copy(uint32_t operand, uint32_t result);
  /// Throws NeedsExactStrides where guessed strides decided whether the storage has an alias.
  void note_write(uint32_t storage) const;

  /// How the call lays out its return at `position`, counted flat, which must have that shape. Absent unless
  /// strides are probed and all sizes are known.
  std::optional<StridedType> probe(Interpreter& interpreter, const Invocation& call, size_t position,
                                   const Shape& shape);

 private:
  Mode mode_;
  bool has_channels_last_ = false;
  std::set<uint32_t> decided_;
  /// By the call and its operands, since a model repeats its layers.
  std::unordered_map<std::string, std::vector<std::optional<StridedType>>> probed_;
};

}  // namespace spanlight
