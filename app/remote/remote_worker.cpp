#include "app/remote/remote_worker.h"

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <utility>

#include "app/remote/content.h"
#include "core/options/table.h"
#include "core/support/atomic_file.h"
#include "core/support/error.h"
#include "core/support/stopwatch.h"

namespace spanlight {
namespace {

/// Reading a file that takes less is not worth a word.
constexpr double kQuietHashingMs = 700;

int64_t most_cache_bytes() {
  constexpr double kMostGigabytes = 1e6;
  double gigabytes = 20;
  if (const char* text = std::getenv("SPANLIGHT_HOST_CACHE_GB"); text != nullptr && *text != '\0') {
    const auto [end, error] = std::from_chars(text, text + std::strlen(text), gigabytes);
    require(error == std::errc() && *end == '\0' && gigabytes >= 0 && gigabytes <= kMostGigabytes,
            "SPANLIGHT_HOST_CACHE_GB is '", text, "'; give a number of gigabytes, such as 50.");
  }
  return static_cast<int64_t>(gigabytes * 1e9);
}

std::string file_name_of(const std::string& path) { return std::filesystem::path(path).filename(); }

std::string as_in_json(const std::string& text) {
  const std::string quoted = dump(text);
  return quoted.substr(1, quoted.size() - 2);
}

void replace_all(std::string& text, const std::string& old, const std::string& replacement) {
  for (size_t at = text.find(old); at != std::string::npos; at = text.find(old, at + replacement.size()))
    text.replace(at, old.size(), replacement);
}

std::string within_quotes(std::string text) {
  replace_all(text, "'", "'\\''");
  return text;
}

/// The host names the files of a folder, and must not reach outside it.
std::vector<NamedFile> targets_in(const std::string& folder, const std::vector<ResultFile>& files) {
  std::vector<NamedFile> targets;
  for (const ResultFile& file : files) {
    require(!file.name.empty() && !file.name.starts_with('.') && file.name.find('/') == std::string::npos,
            "The worker sent a file named '", file.name, "', which is no result.");
    targets.push_back({"--output", std::filesystem::path(folder) / file.name});
  }
  return targets;
}

}  // namespace

RemoteWorker::RemoteWorker(WorkerMachine machine, Audience audience)
    : machine_(std::move(machine)), audience_(std::move(audience)) {
  audience_.on_message = [this, tell = audience_.on_message](const std::string& line) {
    tell(with_local_paths(line));
  };
}

Connection& RemoteWorker::connection() {
  if (!connection_) connection_.emplace(machine_, audience_);
  return *connection_;
}

bool RemoteWorker::is_usable() { return !is_transferring_ && !(connection_ && connection_->has_ended()); }

void RemoteWorker::close() {
  if (connection_) connection_->close();
}

void RemoteWorker::write_line(const std::string& line) { connection().write(line + '\n'); }

std::string RemoteWorker::read_line() { return connection().read_line(); }

Json RemoteWorker::ask(std::string_view verb, const Json& argument) {
  write_line(cat(verb, ' ', dump(argument)));
  return Json::parse(read_line());
}

const std::string& RemoteWorker::scratch_folder() {
  if (scratch_folder_.empty()) scratch_folder_ = ask(kScratchVerb, machine_.name()).get<std::string>();
  return scratch_folder_;
}

std::string RemoteWorker::path_on_host(const std::string& host_path) {
  std::string path = host_path.substr(kHostPrefix.size());
  if (!path.starts_with("~/")) return path;
  if (home_folder_.empty()) home_folder_ = ask(kHomeVerb, nullptr).get<std::string>();
  return home_folder_ + path.substr(1);
}

void RemoteWorker::send_files(const std::vector<ModelOptions*>& models) {
  std::vector<FileGroup> groups;
  for (const ModelOptions* model : models) {
    for (FileGroup& group : local_files(*model)) {
      if (std::ranges::count(groups, group) == 0) groups.push_back(std::move(group));
    }
  }
  if (!models.empty() && groups != sent_groups_) {
    sent_groups_.clear();
    send_groups(groups);
    sent_groups_ = std::move(groups);
  }
  for (ModelOptions* model : models) {
    *model = with_paths(*model, [this](const std::string& path) {
      return is_host_path(path) ? path_on_host(path) : host_paths_.at(path);
    });
  }
}

/// Only a launcher on this machine is asked, since a cluster's nodes share their disks.
bool RemoteWorker::host_sees(const FileGroup& group) {
  if (!machine_.host.empty()) return false;
  std::vector<std::string> paths;
  std::vector<std::string> stamps;
  for (const LocalFile& file : group.files) {
    paths.push_back(std::filesystem::absolute(group.path_of(file)));
    stamps.push_back(shared_stamp(paths.back()));
  }
  return ask(kStampsVerb, paths).get<std::vector<std::string>>() == stamps;
}

const std::string& RemoteWorker::digest_of(const std::string& path, const FileStamp& stamp) {
  KnownDigest& known = digests_[path];
  if (known.stamp == stamp) return known.digest;
  const Stopwatch stopwatch;
  Progress progress{"Reading " + file_name_of(path), 0, stamp.size, Progress::Kind::Transfer};
  ContentHash hash;
  read_in_pieces(path, stamp.size, [&](std::string_view piece) {
    hash.add(piece);
    progress.done += std::ssize(piece);
    if (stopwatch.milliseconds() > kQuietHashingMs) audience_.on_progress(progress);
  });
  known = {stamp, hash.digest()};
  return known.digest;
}

/// A group's folder is named after what it holds. So a model keeps its path, and its session, while only the
/// inputs change.
void RemoteWorker::send_groups(const std::vector<FileGroup>& groups) {
  Shipment shipment{.most_cache_bytes = most_cache_bytes(), .machine_name = machine_.name()};
  std::vector<std::string> sources;
  for (const FileGroup& group : groups) {
    const std::string named = group.path_of(group.files.front());
    if (host_sees(group)) {
      host_paths_[named] = std::filesystem::absolute(named);
      continue;
    }
    ContentHash whole;
    whole.add(group.folder);
    for (const LocalFile& file : group.files)
      whole.add(file.name + digest_of(group.path_of(file), file.stamp));
    const std::string folder = whole.digest() + '/';
    for (const LocalFile& file : group.files) {
      sources.push_back(group.path_of(file));
      shipment.files.push_back({folder + file.name, digest_of(sources.back(), file.stamp), file.stamp.size});
    }
    folder_names_[folder] = group.folder;
    host_paths_[named] = cat(scratch_folder(), '/', folder, group.files.front().name);
  }
  if (!sources.empty()) ship(shipment, sources);
}

void RemoteWorker::ship(const Shipment& shipment, const std::vector<std::string>& sources) {
  is_transferring_ = true;
  for (const size_t index : ask(kShipVerb, shipment).get<std::vector<size_t>>()) {
    connection().write_file(sources.at(index), shipment.files[index].bytes,
                            cat("Copying ", file_name_of(sources[index]), " to ", machine_.name()));
  }
  read_line();
  is_transferring_ = false;
}

std::string RemoteWorker::output_path(const std::string& path) {
  if (is_host_path(path)) return path_on_host(path);
  const std::string name = cat("result-", ++outputs_, '-');
  // A message about it is about the host's disk, and must not seem to be about this one.
  folder_names_[name] = cat(machine_.name(), ':', scratch_folder(), '/', name);
  return cat(scratch_folder(), '/', name, file_name_of(path).substr(0, 100));
}

void RemoteWorker::fetch_output(const std::string& written, const std::string& path,
                                const std::vector<NamedFile>& in_use) {
  if (is_host_path(path)) return;
  is_transferring_ = true;
  const auto files = ask(kFetchVerb, written).get<std::vector<ResultFile>>();
  if (files.size() == 1 && files.front().name.empty()) {
    receive_file(path, files.front().bytes);
  } else {
    const std::vector<NamedFile> targets = targets_in(path, files);
    require_separate_outputs(targets, in_use);
    std::error_code error;
    std::filesystem::create_directories(path, error);
    require(!error, "The folder '", path, "' cannot be made: ", error.message(), '.');
    for (size_t index = 0; index < files.size(); ++index)
      receive_file(targets[index].path, files[index].bytes);
  }
  read_line();
  is_transferring_ = false;
}

void RemoteWorker::receive_file(const std::string& path, int64_t bytes) {
  constexpr int64_t kQuietBytes = 1'000'000;
  AtomicFile file(path);
  Progress progress{cat("Copying ", file_name_of(path), " from ", machine_.name()), 0, bytes,
                    Progress::Kind::Transfer};
  while (progress.done < bytes) {
    const std::string piece = connection().read_some(bytes - progress.done);
    file.write(piece);
    progress.done += std::ssize(piece);
    if (bytes > kQuietBytes) audience_.on_progress(progress);
  }
  file.commit();
}

std::string RemoteWorker::with_local_paths(std::string text, bool is_json) const {
  const auto replace = [&](const std::string& old, const std::string& local) {
    replace_all(text, is_json ? as_in_json(old) : old, is_json ? as_in_json(local) : local);
  };
  for (const auto& [folder, name] : folder_names_) {
    const std::string path = cat(scratch_folder_, '/', folder);
    replace(path, name);
    // Some advice is a command to copy, in which the path is quoted.
    if (within_quotes(path) != path) replace(within_quotes(path), within_quotes(name));
  }
  return text;
}

}  // namespace spanlight
