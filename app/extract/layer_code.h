// Writes a recording as Python: a module, a factory for `export`, and a check of the outputs.
#pragma once

#include <string>
#include <vector>

#include "app/reference/recording.h"
#include "core/protocol/extract.h"

namespace spanlight {

/// What the code calls each recorded tensor. A weight's name is that of a member.
std::vector<std::string> name_tensors(const RecordedSpans& recording, const ModelInfo& info, ScopeId layer);

/// `torch.load` has no storage for some dtypes, unless Python wrote the file.
bool is_saved_as_bits(DType dtype);

/// The title, flags and notes of the report stand at its top.
std::string layer_code(const RecordedSpans& recording, const std::vector<std::string>& names,
                       const Origins& origins, const ExtractReport& report);

}  // namespace spanlight
