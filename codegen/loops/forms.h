// The two forms of code that every device with generated kernels has.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "codegen/loops/program.h"
#include "core/target/backend_info.h"

namespace spanlight::codegen {

/// `schedule` and `loops`, and then a device's `own`.
inline std::vector<CodeForm> with_loop_forms(std::vector<CodeForm> own) {
  own.insert(own.begin(), {{"schedule", "Schedule", "txt"}, {"loops", "Loop IR", "loops"}});
  return own;
}

/// Nothing where `form` is neither of the two.
std::optional<std::string> write_loop_form(const LoopProgram& program, std::string_view form);

}  // namespace spanlight::codegen
