#include "app/remote/local_files.h"

#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>
#include <set>

#include "core/options/table.h"
#include "core/options/worker_machine.h"
#include "core/protocol/json.h"
#include "core/support/error.h"

namespace spanlight {
namespace {

/// Empty for any file but the index of a sharded model. Another file fails to parse at its first bytes.
std::set<std::string> shards_listed_in(const std::string& path) {
  std::ifstream file(path);
  if ((file >> std::ws).peek() != '{') return {};
  const nlohmann::json index = nlohmann::json::parse(file, nullptr, /*allow_exceptions=*/false);
  std::set<std::string> names;
  if (!index.contains("weight_map")) return names;
  for (const nlohmann::json& name : index["weight_map"]) {
    if (name.is_string()) names.insert(name.get<std::string>());
  }
  return names;
}

/// A missing shard is left for the reader to explain. An index may come from anywhere, so it sends no file
/// from outside its folder.
void add_shards(FileGroup& group) {
  const std::string index = group.path_of(group.files.front());
  for (const std::string& listed : shards_listed_in(index)) {
    const std::filesystem::path name = std::filesystem::path(listed).lexically_normal();
    require(name.is_relative() && (name.empty() || *name.begin() != ".."), "'", index, "' lists the shard '",
            listed, "', which is outside its folder and so is not copied to a host.");
    const FileStamp stamp = file_stamp(group.folder + name.string());
    if (!stamp.is_missing()) group.files.push_back({name, stamp});
  }
}

FileGroup group_of(const std::string& path, const WorkerMachine& machine) {
  const FileStamp stamp = file_stamp(path);
  std::error_code ignored;
  require(!std::filesystem::is_directory(path, ignored), "'", path, "' is a folder; name a file in it.");
  const std::string like_scp = machine.host + ':';
  const bool names_host = !machine.host.empty() && path.starts_with(like_scp);
  require(!stamp.is_missing(), "There is no file '", path, "' on this machine; for one on ", machine.name(),
          ", write ", kHostPrefix, names_host ? path.substr(like_scp.size()) : path, '.');
  const size_t name_start = path.rfind('/') + 1;
  return {path.substr(0, name_start), {{path.substr(name_start), stamp}}};
}

}  // namespace

std::vector<FileGroup> local_files(const ModelOptions& options) {
  std::vector<FileGroup> groups;
  for (const NamedFile& file : files_read(options)) {
    if (is_host_path(file.path)) continue;
    groups.push_back(group_of(file.path, machine_of(options)));
    if (file.path == options.path) add_shards(groups.back());
  }
  return groups;
}

}  // namespace spanlight
