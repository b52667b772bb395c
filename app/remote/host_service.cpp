#include "app/remote/host_service.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <nlohmann/json.hpp>

#include "app/command_parts.h"
#include "app/remote/content.h"
#include "app/remote/failures.h"
#include "core/options/table.h"
#include "core/support/error.h"
#include "core/support/file_stamps.h"
#include "core/support/quantities.h"

namespace spanlight {
namespace {

/// Ends a copy through no fault of the cache.
class ConnectionLost : public Error {
 public:
  using Error::Error;
};

/// Does something to the cache, and says in the user's terms why it could not.
template <typename Step>
auto storing(const std::string& machine_name, const std::string& what, Step step) {
  try {
    return step();
  } catch (const std::filesystem::filesystem_error& error) {
    fail(storing_sentence(machine_name, what, cat(error.path1().string(), ": ", error.code().message())));
  } catch (const ConnectionLost&) {
    throw;
  } catch (const Error& error) {
    fail(storing_sentence(machine_name, what, error.what()));
  }
}

std::string title_of(const ShippedFile& file) { return std::filesystem::path(file.path).filename().string(); }

/// `model.pt2 (46.8 MB)`, `model.pt2 and 2 more files (47.4 MB)`
std::string title_of(const Shipment& shipment) {
  double bytes = 0;
  for (const ShippedFile& file : shipment.files) bytes += static_cast<double>(file.bytes);
  const int64_t others = std::ssize(shipment.files) - 1;
  return cat(title_of(shipment.files.at(0)), others > 0 ? " and " + plural(others, "more file") : "", " (",
             quantity_text(bytes, "B"), ')');
}

}  // namespace

bool HostService::answer(const std::string& line) {
  if (line.starts_with('{')) return false;
  const std::string verb = line.substr(0, line.find(' '));
  const Json argument = Json::parse(line.substr(verb.size()));
  if (verb == kHomeVerb) {
    const char* home = std::getenv("HOME");
    reply(home != nullptr ? home : ".");
  } else if (verb == kScratchVerb) {
    reply(storing(argument.get<std::string>(), "any file",
                  [this] { return cache_.scratch_folder().string(); }));
  } else if (verb == kStampsVerb) {
    Json stamps = Json::array();
    for (const Json& path : argument) stamps.push_back(shared_stamp(path.get<std::string>()));
    reply(stamps);
  } else if (verb == kShipVerb) {
    take(argument.get<Shipment>());
  } else if (verb == kFetchVerb) {
    give(argument.get<std::string>());
  } else {
    require(verb == kCommandVerb, "A message is of no known kind.");
    carry_out(command_from_json(argument));
  }
  return true;
}

void HostService::take(const Shipment& shipment) {
  const auto next_bytes = [&](size_t most) {
    std::string bytes = input_.next_bytes(most);
    if (bytes.empty()) throw ConnectionLost(lost_sentence(shipment.machine_name));
    return bytes;
  };
  const ShippedFile* changed =
      storing(shipment.machine_name, title_of(shipment), [&]() -> const ShippedFile* {
        const std::vector<size_t> missing = cache_.reserve(shipment);
        reply(missing);
        for (const size_t index : missing) {
          if (!cache_.store(shipment.files[index], next_bytes)) return &shipment.files[index];
        }
        for (const ShippedFile& file : shipment.files) cache_.link(file);
        return nullptr;
      });
  if (changed != nullptr)
    fail("'", title_of(*changed), "' changed while it was being copied; try again once it is complete.");
  reply(true);
}

void HostService::give(const std::filesystem::path& result) const {
  std::vector<ResultFile> files;
  if (std::filesystem::is_directory(result)) {
    for (const auto& entry : std::filesystem::directory_iterator(result))
      files.push_back({entry.path().filename(), file_stamp(entry.path()).size});
    std::ranges::sort(files, {}, &ResultFile::name);
  } else {
    files.push_back({"", file_stamp(result).size});
  }
  reply(files);
  for (const ResultFile& file : files) {
    read_in_pieces(file.name.empty() ? result : result / file.name, file.bytes,
                   [this](std::string_view piece) { write_all(output_, piece); });
  }
  write_all(output_, "\n");
  std::filesystem::remove_all(result);
}

/// Only this machine can tell whether two of its paths lead to one file.
void HostService::carry_out(Command command) const {
  const std::vector<NamedFile> in_use = files_read(models_of(command));
  std::vector<NamedFile> outputs;
  for (const CommandOutput& output : outputs_of(command)) outputs.push_back({output.flag, *output.path});
  require_separate_outputs(outputs, in_use);
  if (auto* emit = std::get_if<EmitCommand>(&command)) emit->files_in_use = in_use;
  const Judgement judgement = execute_(command);
  // The hang-up that follows ends the process at once, and would drop what a model has printed.
  std::fflush(nullptr);
  reply({{"text", judgement.text}, {"passed", judgement.passed}});
}

void HostService::reply(const Json& json) const { write_all(output_, dump(json) + '\n'); }

}  // namespace spanlight
