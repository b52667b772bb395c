// The command `spanlight record`, as it was typed.
#pragma once

#include "core/ir/origins.h"
#include "core/protocol/record.h"

namespace spanlight {

struct RecordCommand {
  RecordRequest request;
  SpanNaming naming;
  bool json = false;
};

}  // namespace spanlight
