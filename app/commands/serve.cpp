// The worker's side of the protocol in core/protocol/messages.h.
#include <fcntl.h>
#include <unistd.h>

#include <filesystem>
#include <mutex>
#include <nlohmann/json.hpp>

#include "app/accuracy/accuracy.h"
#include "app/backends/backends.h"
#include "app/backends/peaks.h"
#include "app/client.h"
#include "app/command_parts.h"
#include "app/commands/commands.h"
#include "app/commands/relay.h"
#include "app/descriptor.h"
#include "app/diff/diff.h"
#include "app/extract/extract.h"
#include "app/python/exporter.h"
#include "app/python/torch_recorder.h"
#include "app/remote/host_service.h"
#include "app/scaling/decoder.h"
#include "app/scaling/scaling.h"
#include "app/session/sessions.h"
#include "app/tune/tune.h"
#include "app/version.h"
#include "core/options/table.h"
#include "core/protocol/json.h"
#include "core/runtime/default_threads.h"
#include "core/support/file_digest.h"
#include "core/support/stopwatch.h"

namespace spanlight {
namespace {

/// Faster than a progress bar can show.
constexpr double kProgressMilliseconds = 30;

/// The number of a request, even of one that cannot be decoded. 0, which the window never gives, where not
/// even that can be read.
uint64_t number_of(const std::string& line) {
  const Json json = Json::parse(line, nullptr, /*allow_exceptions=*/false);
  return json.contains("number") && json["number"].is_number_unsigned() ? json["number"].get<uint64_t>() : 0;
}

std::vector<std::string> digests_of_files(const ModelOptions& model) {
  std::vector<std::string> digests;
  for (const NamedFile& file : files_read(model)) digests.push_back(file_digest(file.path));
  return digests;
}

/// An answer about another file would be in ids that mean other ops.
void require_same_files(const ModelOptions& model, const std::vector<std::string>& digests) {
  const std::vector<NamedFile> files = files_read(model);
  for (size_t index = 0; index < std::min(files.size(), digests.size()); ++index) {
    require(file_digest(files[index].path) == digests[index],
            std::filesystem::path(files[index].path).filename().string(), " has changed on ",
            machine_of(model).name(), "; reload it (F5) first.");
  }
}

class Server {
 public:
  explicit Server(const ServeCommand& command)
      : descriptor_(command.descriptor),
        progress_([this](const std::string& activity, int64_t done, int64_t total) {
          report({activity, done, total});
        }),
        sessions_(progress_) {
    if (!command.machine.is_local())
      relay_.emplace(command.machine, descriptor_, [this](const Progress& progress) { report(progress); });
    send(Hello{.version = version_number(), .backends = all_backends()});
  }

  void answer(const std::string& line) {
    number_ = number_of(line);
    activity_.clear();
    try {
      Request request = decode_request(line);
      // A model is made where its code and its Python are, and travels like any other.
      if (relay_ && !std::holds_alternative<ExportRequest>(request.body))
        return relay_->forward(std::move(request));
      std::visit([&](const auto& asked) { send(handle_watched(asked, request.file_digests)); }, request.body);
    } catch (const std::exception& error) {
      // The window tells what a worker said last as it ended, and starts another for the next request.
      if (needs_new_process()) throw;
      send(Failure{error.what()});
    }
  }

 private:
  template <typename Kind>
  Kind::Answer handle_watched(const Kind& request, const std::vector<std::string>& file_digests) {
    if constexpr (requires { request.model; }) {
      return FileWatch(files_read(models_in(request))).checked([&] {
        require_same_files(request.model, file_digests);
        return handle(request);
      });
    } else {
      return handle(request);
    }
  }

  Opened handle(const OpenRequest& request) {
    require_host_for_paths(request.model);
    Session& session = sessions_.of(request.model, request.closes_others);
    Opened opened = session.open(request.model);
    opened.axes = axes_to_vary(session.source(), opened.info);
    if (!machine_of(request.model).is_local()) opened.file_digests = digests_of_files(request.model);
    return opened;
  }
  StageGraph handle(const StageRequest& request) {
    return {request.stage, sessions_.of(request.model).stage(request)};
  }
  RunReport handle(const RunRequest& request) {
    RunReport report = sessions_.of(request.model).run(request).report;
    if (request.profile) peaks_.add_floors(report, progress_);
    return report;
  }
  AlternatedRuns handle(const AlternateRequest& request) {
    AlternatedMeasurement both = sessions_.of(request.model).alternate(request);
    if (request.profile) peaks_.add_floors(both.measurement.report, progress_);
    return {std::move(both.baseline), std::move(both.measurement.report)};
  }
  static DeviceList handle(const DevicesRequest& /*request*/) {
    return {survey_devices(), default_threads()};
  }
  OffloadReport handle(const OffloadsRequest& request) {
    return sessions_.of(request.model).offloads(request);
  }
  PassReport handle(const PassesRequest& request) { return sessions_.of(request.model).passes(request); }
  KernelCode handle(const KernelCodeRequest& request) { return sessions_.of(request.model).code(request); }
  VerifyReport handle(const VerifyRequest& request) { return sessions_.of(request.model).verify(request); }
  TensorReport handle(const TensorRequest& request) { return sessions_.of(request.model).tensor(request); }
  TuneReport handle(const TuneRequest& request) {
    return tune(request, sessions_.of(request.model), [this](const Progress& progress) { report(progress); });
  }
  ScalingReport handle(const ScalingRequest& request) {
    return sweep(request, sessions_.of(request.model), peaks_,
                 [this](const Progress& progress) { report(progress); });
  }
  template <typename Kind>
  Kind::Answer handle(const Kind& request) {
    return answer_request(request, sessions_, progress_);
  }
  TorchRecord handle(const RecordRequest& request) {
    return record_in_pytorch(request, sessions_,
                             [this](const std::string& line) { report({.activity = line}); });
  }
  Exported handle(const ExportRequest& request) {
    return export_model(request, [this](const std::string& line) { report({.activity = line}); });
  }

  /// Kernels compile on several threads, each of which reports.
  void report(Progress progress) {
    const std::scoped_lock lock(progress_mutex_);
    const bool has_news = progress.activity != activity_ || !progress.partial_answer.empty();
    if (!has_news && since_progress_.milliseconds() < kProgressMilliseconds) return;
    activity_ = progress.activity;
    since_progress_ = {};
    send(std::move(progress));
  }

  void send(AnyReply body) const { write_all(descriptor_, encode(Reply{number_, std::move(body)}) + '\n'); }

  int descriptor_;
  ProgressSink progress_;
  Sessions sessions_;
  Peaks peaks_;
  std::optional<Relay> relay_;
  uint64_t number_ = 0;
  std::mutex progress_mutex_;
  std::string activity_;
  Stopwatch since_progress_;
};

void serve_as_host(const ServeCommand& command) {
  // The thread that waits for the hang-up may outlive this function.
  const auto cache = std::make_shared<FileCache>();
  exit_on_hang_up(STDIN_FILENO, [cache] { cache->remove_scratch_folder(); });
  LineReader reader(STDIN_FILENO);
  HostService host(reader, command.descriptor, *cache, execute_here);
  Server server(command);
  try {
    while (const auto line = reader.next()) {
      if (!host.answer(*line)) server.answer(*line);
    }
  } catch (const std::exception&) {
    cache->remove_scratch_folder();
    throw;
  }
  cache->remove_scratch_folder();
}

}  // namespace

std::string execute(const ServeCommand& command) {
  require(fcntl(command.descriptor, F_SETFD, FD_CLOEXEC) == 0, "The descriptor ", command.descriptor,
          " is not open.");
  fcntl(command.descriptor, F_SETFL, fcntl(command.descriptor, F_GETFL) & ~O_NONBLOCK);
  if (command.is_hosted) {
    serve_as_host(command);
    return {};
  }
  exit_on_hang_up(command.descriptor);
  Server server(command);
  for (LineReader reader(command.descriptor); const auto line = reader.next();) server.answer(*line);
  return {};
}

}  // namespace spanlight
