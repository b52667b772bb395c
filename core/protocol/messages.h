// What the window and the worker say to each other: one line of JSON a message.
//
// The worker speaks first, with a Hello under the number 0. It then answers each request with any number of
// Progress replies, and at last with the request's Answer or a Failure, all under the request's number. A
// request is complete in itself, so the worker may be killed and replaced at any time. It exits when the
// connection closes.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "core/ir/graph.h"
#include "core/ir/model.h"
#include "core/options/options.h"
#include "core/protocol/accuracy.h"
#include "core/protocol/diff.h"
#include "core/protocol/extract.h"
#include "core/protocol/offloads.h"
#include "core/protocol/record.h"
#include "core/protocol/reports.h"
#include "core/protocol/scaling.h"
#include "core/protocol/tune.h"
#include "core/runtime/profile.h"
#include "core/target/backend_info.h"

namespace spanlight {

/// Rises with every change to a message. A window works only with a worker that has the same.
inline constexpr int kProtocolVersion = 8;

struct Hello {
  int protocol = kProtocolVersion;
  /// Spanlight's: `0.1.0`.
  std::string version;
  /// All that this worker was built with, whether or not its machine has such a device.
  std::vector<BackendInfo> backends;
};

struct Progress {
  /// A Transfer counts bytes, and a Wait for a login or a queue counts seconds. So does a Budget, of which
  /// `total` are allowed.
  enum class Kind : uint8_t { Work, Transfer, Wait, Budget };

  std::string activity;
  /// `total` is 0 where it is not known.
  int64_t done = 0;
  int64_t total = 0;
  Kind kind = Kind::Work;
  /// The JSON of the answer as it stands, from a request that is of use though it is stopped. Else empty.
  std::string partial_answer;
};

struct Failure {
  std::string message;
};

struct StageSummary {
  std::string name;
  int64_t nodes = 0;
  double milliseconds = 0;
};

struct Opened {
  ModelInfo info;
  /// `source`, `imported`, one for each pass, and `final`. Only `source` where the model could not be
  /// converted, as when it needs shapes, and none where the file holds no graph; a Problem then says so.
  std::vector<StageSummary> stages;
  /// From another machine, whose files the window cannot watch: the `file_digest` of each of `files_read`.
  std::vector<std::string> file_digests;
  /// What a sweep can vary.
  std::vector<DynamicAxis> axes;
};

struct OpenRequest {
  using Answer = Opened;
  static constexpr const char* kName = "open";
  ModelOptions model;
  /// Whether the worker may free what it holds of other models.
  bool closes_others = false;
};

/// In the `source` stage each PyTorch op is an `opaque` node, whose result types may be missing: such a
/// result has the one dimension kUnknownDim and the label `unknown`.
struct StageGraph {
  std::string name;
  Graph graph;
};

struct StageRequest {
  using Answer = StageGraph;
  static constexpr const char* kName = "stage";
  ModelOptions model;
  std::string stage;
};

struct OffloadsRequest {
  using Answer = OffloadReport;
  static constexpr const char* kName = "offloads";
  ModelOptions model;
};

struct DeviceList {
  std::vector<DeviceStatus> devices;
  /// What a run uses unless it is given a number.
  int threads = 0;
};

struct DevicesRequest {
  using Answer = DeviceList;
  static constexpr const char* kName = "devices";
};

struct RunRequest {
  using Answer = RunReport;
  static constexpr const char* kName = "run";
  ModelOptions model;
  /// 0 runs for about `seconds`, and at least five times. 1 runs once, with no warm-up.
  int repeat = 0;
  /// 0 uses every core.
  int threads = 0;
  bool profile = false;
  double seconds = 1;
};

/// Runs the model under its own rules and under others, in turn.
struct AlternateRequest {
  using Answer = AlternatedRuns;
  static constexpr const char* kName = "alternate";
  ModelOptions model;
  /// Only its rules count: the options that affect lowering.
  ModelOptions baseline;
  /// These are as in RunRequest, and hold for each of the two.
  int repeat = 0;
  int threads = 0;
  int baseline_threads = 0;
  bool profile = false;
  double seconds = 1;
};

struct Exported {
  std::string path;
  /// Fallbacks that the user must see, such as scripting or random weights.
  std::vector<std::string> notes;
};

struct ExportRequest {
  using Answer = Exported;
  static constexpr const char* kName = "export";
  /// As `spanlight export` takes it, or `example:resnet18` or `example:small_bert`.
  std::string spec;
  std::string output;
  /// Empty for the Python beside Spanlight.
  std::string python;
  /// More words for the export helper: `--weights`, `F`.
  std::vector<std::string> arguments;
};

struct PassesRequest {
  using Answer = PassReport;
  static constexpr const char* kName = "passes";
  ModelOptions model;
};

/// It is answered where the kernel's device is missing too, for a typical one.
struct KernelCodeRequest {
  using Answer = KernelCode;
  static constexpr const char* kName = "code";
  ModelOptions model;
  /// The name of a Group in the final stage, or in one of its regions.
  std::string kernel;
  /// As in RunRequest; a CPU schedule depends on it.
  int threads = 0;
};

/// A comparison that fails is an answer too, and no Failure.
struct VerifyRequest {
  using Answer = VerifyReport;
  static constexpr const char* kName = "verify";
  ModelOptions model;
  int threads = 0;
};

/// The worker keeps the last tensor, so another window on it comes at once.
struct TensorRequest {
  using Answer = TensorReport;
  static constexpr const char* kName = "tensor";
  ModelOptions model;
  /// The full name of a Parameter, in a checkpoint too. Where it is empty, `stage` and `value` say which.
  std::string parameter;
  /// Any value of any stage; a result takes one run. LibTorch computes one that no kernel stores, and a note
  /// says so. Where PyTorch has no such value either, the Failure names the kernel that it lies in.
  std::string stage = kFinalStage;
  Value value;
  SliceWindow window;
  int bins = 64;
  /// Where it is not empty, the whole tensor is also written there as .npy.
  std::string save_path;
  int threads = 0;
};

/// No two requests have the same type of answer.
template <typename... Requests>
struct Messages {
  using AnyRequest = std::variant<Requests...>;
  using AnyReply = std::variant<Hello, Progress, Failure, typename Requests::Answer...>;
};

using AllMessages =
    Messages<OpenRequest, StageRequest, RunRequest, ExportRequest, OffloadsRequest, DevicesRequest,
             PassesRequest, KernelCodeRequest, VerifyRequest, TensorRequest, AlternateRequest,
             AccuracyRequest, TuneRequest, DiffRequest, ExtractRequest, ScalingRequest, RecordRequest>;
using AnyRequest = AllMessages::AnyRequest;
using AnyReply = AllMessages::AnyReply;

/// In JSON, the body stands under its request's `kName`, or under `hello`, `progress` or `failure`.
struct Request {
  uint64_t number = 0;
  AnyRequest body;
  /// Those of Opened, or none. A request about a model fails where its files now have others.
  std::vector<std::string> file_digests;
};

struct Reply {
  uint64_t number = 0;
  AnyReply body;
};

/// One line, without its end.
std::string encode(const Request& request);
std::string encode(const Reply& reply);
/// These throw on a line that is not such a message. Of a Hello in another protocol, only the versions are
/// read.
Request decode_request(std::string_view line);
Reply decode_reply(std::string_view line);

}  // namespace spanlight
