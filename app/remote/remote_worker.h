// A worker on another machine, for those who think in this machine's paths: it sends the files that a job
// reads, and fetches those that it writes.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "app/remote/connection.h"
#include "app/remote/host_messages.h"
#include "app/remote/local_files.h"

namespace spanlight {

/// It connects when it is first needed.
class RemoteWorker {
 public:
  RemoteWorker(WorkerMachine machine, Audience audience);
  RemoteWorker(const RemoteWorker&) = delete;
  RemoteWorker& operator=(const RemoteWorker&) = delete;

  /// Copies the files that the host lacks, and puts its paths into the options. All the models of a job go
  /// together, since the host may drop what an earlier call has sent.
  void send_files(const std::vector<ModelOptions*>& models);
  ModelOptions send_files(ModelOptions options) {
    send_files(std::vector{&options});
    return options;
  }
  /// Where the worker is to write the file or folder that the user wants at `path`.
  std::string output_path(const std::string& path);
  /// Brings that to `path`, unless it was meant to stay. No file in a folder may replace one that is
  /// `in_use`.
  void fetch_output(const std::string& written, const std::string& path,
                    const std::vector<NamedFile>& in_use);

  /// One of host_messages.h.
  Json ask(std::string_view verb, const Json& argument);
  /// For the window's protocol.
  void write_line(const std::string& line);
  std::string read_line();

  /// With the paths that the user knows in place of those in the host's cache. They are spelt as in JSON's
  /// strings where the text `is_json`.
  std::string with_local_paths(std::string text, bool is_json = false) const;

  /// False once the worker has gone, or a failure has left a transfer half done.
  bool is_usable();
  void close();

 private:
  struct KnownDigest {
    FileStamp stamp;
    std::string digest;
  };

  Connection& connection();
  const std::string& scratch_folder();
  std::string path_on_host(const std::string& host_path);
  bool host_sees(const FileGroup& group);
  const std::string& digest_of(const std::string& path, const FileStamp& stamp);
  void send_groups(const std::vector<FileGroup>& groups);
  void ship(const Shipment& shipment, const std::vector<std::string>& sources);
  void receive_file(const std::string& path, int64_t bytes);

  WorkerMachine machine_;
  Audience audience_;
  std::optional<Connection> connection_;
  bool is_transferring_ = false;
  std::string scratch_folder_;
  std::string home_folder_;
  int outputs_ = 0;

  /// These are by local path.
  std::map<std::string, KnownDigest> digests_;
  std::map<std::string, std::string> host_paths_;
  /// Those that `host_paths_` holds for.
  std::vector<FileGroup> sent_groups_;
  /// What to call each folder within the scratch folder.
  std::map<std::string, std::string> folder_names_;
};

}  // namespace spanlight
