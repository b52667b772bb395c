// The command `spanlight accuracy`, as it was typed.
#pragma once

#include "core/ir/origins.h"
#include "core/protocol/accuracy.h"

namespace spanlight {

struct AccuracyCommand {
  AccuracyRequest request;
  SpanNaming naming;
  bool json = false;
};

}  // namespace spanlight
