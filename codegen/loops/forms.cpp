#include "codegen/loops/forms.h"

#include "codegen/loops/printer.h"
#include "core/support/text.h"

namespace spanlight::codegen {
namespace {

std::string schedule_text(const LoopProgram& program) {
  std::string text;
  for (const std::string& line : program.description) text += line + '\n';
  for (size_t index = 0; index < program.phases.size(); ++index) {
    const auto& [tasks, body, group_size] = program.phases[index];
    text += cat(program.phases.size() == 1 ? "Work" : cat("Phase ", index + 1), ": ", tasks,
                group_size > 0 ? " work-group" : " task", tasks == 1 ? "" : "s",
                group_size > 0 ? cat(" of ", group_size) : "", '\n');
  }
  return text;
}

}  // namespace

std::optional<std::string> write_loop_form(const LoopProgram& program, std::string_view form) {
  if (form == "schedule") return schedule_text(program);
  if (form == "loops") return to_string(program);
  return std::nullopt;
}

}  // namespace spanlight::codegen
