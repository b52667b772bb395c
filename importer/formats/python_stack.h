// Picks the user's line out of the Python stack that a file records for an op.
#pragma once

#include <string_view>

#include "core/ir/origins.h"

namespace spanlight::formats {

std::string_view trimmed(std::string_view text);

/// Whether a line is one of the tracer's `file(line): function`.
bool is_trace(std::string_view line);

/// Whether a file belongs to PyTorch itself rather than to a model.
bool is_torch_file(std::string_view file);

// Both give the innermost frame outside PyTorch, else the innermost in one of its layers, else nothing.

/// From a traceback as Python prints it, outermost frame first.
SourceLine line_of_traceback(std::string_view traceback);
/// From the tracer's lines, innermost frame first. They hold no code.
SourceLine line_of_trace(std::string_view frames);

}  // namespace spanlight::formats
