// `spanlight extract`: writes some layers as a folder that runs in plain PyTorch.
#include "app/extract/extract.h"

#include <nlohmann/json.hpp>

#include "app/commands/commands.h"
#include "app/commands/output.h"
#include "core/protocol/messages_json.h"
#include "core/protocol/profile_files.h"
#include "core/support/quantities.h"
#include "core/support/shell_words.h"

namespace spanlight {
namespace {

std::string extract_json(const ExtractReport& report, const ExtractCommand& command) {
  Json json;
  json["format"] = kJsonFormat;
  name_machine(json, machine_of(command.request.model));
  json["folder"] = command.typed_folder;
  json.update(Json(report));
  return dump(json) + '\n';
}

std::string extract_text(const ExtractReport& report, const ExtractCommand& command) {
  std::vector<std::vector<std::string>> rows;
  for (const auto& [role, ports] : {std::pair("input", &report.inputs), {"output", &report.outputs}}) {
    for (const Port& port : *ports) rows.push_back({role, port.name, cat(*port.type)});
  }
  const std::string& folder = command.typed_folder;
  return cat(table(rows), "Extracted ", report.title, ": ", plural(report.ops, "op"), " and ",
             quantity_text(static_cast<double>(report.weight_bytes), "B"), " of weights.\n",
             "Run it with: python ", shell_quoted(cat(folder, folder.ends_with('/') ? "" : "/", "layer.py")),
             '\n');
}

}  // namespace

Judgement execute(const ExtractCommand& command) {
  Sessions sessions;
  const ExtractReport report = answer_request(command.request, sessions, {});
  for (const std::string& note : report.notes) tell("note: " + note);
  return {command.json ? extract_json(report, command) : extract_text(report, command)};
}

}  // namespace spanlight
