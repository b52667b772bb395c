// The ways in which a conversion gives up, each caught at its own level.
#pragma once

#include <optional>
#include <string>

#include "core/ir/origins.h"
#include "importer/limits.h"

namespace spanlight {

/// A converter does not handle this use of its op, which becomes an opaque node.
class Declined : public Error {
 public:
  using Error::Error;
};

/// The IR cannot express the program. TorchScript then runs whole in its own interpreter.
class Unconvertible : public Error {
 public:
  using Error::Error;
};

/// The model's own code raises an exception or fails an assertion on this path.
class Raised : public Error {
 public:
  using Error::Error;
};

/// The model does something with a quantized tensor that only LibTorch's own kind of tensor can do. The
/// conversion starts again with those.
struct NeedsQuantizedTensors : std::exception {
  NeedsQuantizedTensors(std::string why, std::optional<SpanId> at) : reason(std::move(why)), span(at) {}

  std::string reason;
  std::optional<SpanId> span;
};

template <typename... Parts>
void decline_if(bool holds, const Parts&... reason) {
  if (holds) throw Declined(cat(reason...));
}

template <typename... Parts>
[[noreturn]] void give_up(const Parts&... reason) {
  throw Unconvertible(cat(reason...));
}

}  // namespace spanlight
