#include "app/remote/host_messages.h"

#include "app/arguments/commands_json.h"
#include "core/protocol/fields.h"
#include "core/protocol/messages_json.h"
#include "core/support/error.h"
#include "core/support/file_stamps.h"

namespace spanlight {

SPANLIGHT_JSON_FIELDS(ShippedFile, path, digest, bytes)
SPANLIGHT_JSON_FIELDS(Shipment, files, most_cache_bytes, machine_name)
SPANLIGHT_JSON_FIELDS(ResultFile, name, bytes)

SPANLIGHT_JSON_FIELDS(WorkerMachine, host, launcher)
SPANLIGHT_JSON_FIELDS(InspectCommand, request, naming, json)
SPANLIGHT_JSON_FIELDS(OffloadsCommand, request, naming, json)
SPANLIGHT_JSON_FIELDS(RunCommand, request, naming, outputs_path, json, trace_path, csv_path, grouping,
                      against, tries_remedies, torch_record, tokens_to_generate)
SPANLIGHT_JSON_FIELDS(VerifyCommand, request, naming, json)
SPANLIGHT_JSON_FIELDS(EmitCommand, model, naming, form, folder, cuda_architecture, threads)
SPANLIGHT_JSON_FIELDS(DevicesCommand, json, machine)

namespace {

/// Those whose fields are listed above.
template <typename Kind>
concept Travels = requires(Json& json, const Kind& command) { to_json(json, command); };

template <size_t Index = 0>
Command command_at(size_t index, const Json& fields) {
  if constexpr (Index == std::variant_size_v<Command>) {
    fail("A command is of no known kind.");
  } else {
    using Kind = std::variant_alternative_t<Index, Command>;
    if constexpr (Travels<Kind>) {
      if (index == Index) return fields.get<Kind>();
    }
    return command_at<Index + 1>(index, fields);
  }
}

}  // namespace

std::string shared_stamp(const std::string& path) {
  const FileStamp stamp = file_stamp(path);
  return cat(stamp.inode, ' ', stamp.size, ' ', stamp.modified_ns, ' ', stamp.status_changed_ns);
}

Json command_json(const Command& command) {
  const auto fields_of = []<typename Kind>(const Kind& held) -> Json {
    if constexpr (Travels<Kind>) {
      return held;
    } else {
      fail("This command runs only on this machine.");
    }
  };
  return {{"kind", command.index()}, {"fields", std::visit(fields_of, command)}};
}

Command command_from_json(const Json& json) {
  return command_at(json.at("kind").get<size_t>(), json.at("fields"));
}

}  // namespace spanlight
