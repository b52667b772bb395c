// The patterns that oneDNN takes. Planning needs only these, and not the library.
#pragma once

#include "codegen/offload/dnnl/backend.h"
#include "core/target/patterns.h"

namespace spanlight {

const PatternTable& dnnl_patterns();

}  // namespace spanlight
