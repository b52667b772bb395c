// The commands `spanlight sweep` and `spanlight estimate`, as they were typed.
#pragma once

#include "core/ir/origins.h"
#include "core/protocol/scaling.h"

namespace spanlight {

struct ScalingCommand {
  ScalingRequest request;
  SpanNaming naming;
  bool json = false;
  /// Whether the text lists every layer, in place of the roles.
  bool lists_layers = false;
};

}  // namespace spanlight
