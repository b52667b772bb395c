// The command `spanlight extract`, as it was typed.
#pragma once

#include "core/ir/origins.h"
#include "core/protocol/extract.h"

namespace spanlight {

struct ExtractCommand {
  ExtractRequest request;
  SpanNaming naming;
  bool json = false;
  /// The request's folder is another one on a host.
  std::string typed_folder;
};

}  // namespace spanlight
