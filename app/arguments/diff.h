// The command `spanlight diff`, as it was typed.
#pragma once

#include "core/ir/origins.h"
#include "core/protocol/diff.h"

namespace spanlight {

struct DiffCommand {
  DiffRequest request;
  SpanNaming naming;
  bool json = false;
};

}  // namespace spanlight
