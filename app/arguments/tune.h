// The command `spanlight tune`, as it was typed.
#pragma once

#include "core/ir/origins.h"
#include "core/protocol/tune.h"

namespace spanlight {

struct TuneCommand {
  TuneRequest request;
  SpanNaming naming;
  bool json = false;
};

}  // namespace spanlight
