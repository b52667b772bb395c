// What a worker on another machine is asked besides the window's requests: to take files, to give results
// back, and to carry out a command. `kProtocolVersion` covers these too.
//
// Such a message is a line with a verb and then JSON, and its answer is a line of JSON. Files travel between
// the lines as plain bytes. Where one cannot be answered, the worker ends with an `error:` line.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "app/command_line.h"
#include "core/protocol/json.h"

namespace spanlight {

/// Gives the user's home folder.
inline constexpr std::string_view kHomeVerb = "home";
/// Gives a folder that is this worker's own, and is removed with it.
inline constexpr std::string_view kScratchVerb = "scratch";
/// Takes paths, and gives each one's `shared_stamp`.
inline constexpr std::string_view kStampsVerb = "stamps";
/// Takes a Shipment, and gives the positions of the files that it lacks. It then reads those, and answers
/// again.
inline constexpr std::string_view kShipVerb = "ship";
/// Takes the path of a result, and gives the ResultFiles at it, then their bytes, and then a line's end,
/// since a launcher may hold back an unfinished line. It removes them.
inline constexpr std::string_view kFetchVerb = "fetch";
/// Takes a command, and gives its `text` and whether it `passed`.
inline constexpr std::string_view kCommandVerb = "command";

struct ShippedFile {
  /// Where it is to appear, within the scratch folder.
  std::string path;
  std::string digest;
  int64_t bytes = 0;
};

/// All the files that the next requests read. The cache may then drop those of the shipment before.
struct Shipment {
  std::vector<ShippedFile> files;
  int64_t most_cache_bytes = 0;
  /// What the user calls the machine.
  std::string machine_name;
};

struct ResultFile {
  /// Within the result, which is then a folder. Empty where the result is the file itself.
  std::string name;
  int64_t bytes = 0;
};

void to_json(Json&, const Shipment&);
void from_json(const Json&, Shipment&);
void to_json(Json&, const ResultFile&);
void from_json(const Json&, ResultFile&);

/// The same on two machines only where both see one file, as on a cluster's shared disk.
std::string shared_stamp(const std::string& path);

/// For the commands that `machine_of` gives a machine for.
Json command_json(const Command& command);
Command command_from_json(const Json& json);

}  // namespace spanlight
