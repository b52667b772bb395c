// What the window and the worker say to each other: one line of JSON a message.
//
// The window starts `spanlight-worker --serve FD`, where FD is its end of a socket pair. The worker answers
// each request with any number of Progress replies and then exactly one other, all under the request's
// number. A request is complete in itself, so the worker may be killed and replaced at any time. It exits
// when the socket closes.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "core/ir/graph.h"
#include "core/ir/model.h"
#include "core/protocol/offloads.h"
#include "core/protocol/reports.h"
#include "core/runtime/profile.h"

namespace spanlight {

/// A model file and every choice that affects how it compiles. Texts are as on the command line.
struct ModelOptions {
  std::string path;
  /// Which program of an archive; empty for the first.
  std::string program;
  /// An .npz file, or an .npy file for the first input.
  std::string inputs_path;
  /// `NAME=1x3x224x224[:dtype]`
  std::vector<std::string> shapes;
  std::string device = "cpu:0";
  /// `GLOB=DEVICE`
  std::vector<std::string> placements;
  /// `[GLOB=]BACKEND`
  std::vector<std::string> offloads;
  int optimization = 2;
  std::vector<std::string> disabled_passes;
  std::vector<std::string> op_libraries;
  bool treat_as_eval = false;
  /// More values, which win over `inputs_path`: `NAME=F.npy`, where NAME may be a position, or `F.npy` for
  /// the next input that has none.
  std::vector<std::string> input_files;
  /// Makes the inputs that no file gives from this seed, in place of the model's samples.
  std::optional<uint64_t> seed;

  friend bool operator==(const ModelOptions&, const ModelOptions&) = default;
};

/// Answered by Opened.
struct OpenRequest {
  ModelOptions model;
};

/// Answered by StageGraph.
struct StageRequest {
  ModelOptions model;
  std::string stage;
};

/// Answered by an OffloadReport.
struct OffloadsRequest {
  ModelOptions model;
};

/// Answered by a DeviceList.
struct DevicesRequest {};

/// Answered by a RunReport.
struct RunRequest {
  ModelOptions model;
  /// 0 runs for about a second, and at least five times. 1 runs once, with no warm-up.
  int repeat = 0;
  /// 0 uses every core.
  int threads = 0;
  bool profile = false;
};

/// Answered by Exported.
struct ExportRequest {
  /// As `spanlight export` takes it, or `example:resnet18` or `example:small_bert`.
  std::string spec;
  std::string output;
  /// Empty for the Python beside Spanlight.
  std::string python;
  /// More words for the export helper: `--weights`, `F`.
  std::vector<std::string> arguments;
};

/// Answered by a PassReport.
struct PassesRequest {
  ModelOptions model;
};

/// Answered by KernelCode. It needs no device.
struct KernelCodeRequest {
  ModelOptions model;
  /// The name of a Group in the final stage, or in one of its regions.
  std::string kernel;
  /// As in RunRequest; a CPU schedule depends on it.
  int threads = 0;
};

/// Answered by a VerifyReport, also where the comparison fails.
struct VerifyRequest {
  ModelOptions model;
  int threads = 0;
};

/// Answered by a TensorReport. The worker keeps the last tensor, so another window on it comes at once.
struct TensorRequest {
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

/// Answered by a PeaksReport, in about half a second a device, and at once when asked again.
struct PeaksRequest {
  std::vector<std::string> devices{"cpu:0"};
  /// As in RunRequest, or as a RunReport gives it.
  int threads = 0;
};

struct Request {
  uint64_t number = 0;
  std::variant<OpenRequest, StageRequest, RunRequest, ExportRequest, OffloadsRequest, DevicesRequest,
               PassesRequest, KernelCodeRequest, VerifyRequest, TensorRequest, PeaksRequest>
      body;
};

struct Progress {
  std::string activity;
  /// `total` is 0 where it is not known.
  int64_t done = 0;
  int64_t total = 0;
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
};

/// In the `source` stage each PyTorch op is an `opaque` node, whose result types may be missing: such a
/// result has the one dimension kUnknownDim and the label `unknown`.
struct StageGraph {
  std::string name;
  Graph graph;
};

struct Exported {
  std::string path;
  /// Fallbacks that the user must see, such as scripting or random weights.
  std::vector<std::string> notes;
};

struct DeviceList {
  std::vector<DeviceStatus> devices;
};

struct Reply {
  uint64_t number = 0;
  std::variant<Progress, Failure, Opened, StageGraph, RunReport, Exported, OffloadReport, DeviceList,
               PassReport, KernelCode, VerifyReport, TensorReport, PeaksReport>
      body;
};

/// One line, without its end.
std::string encode(const Request& request);
std::string encode(const Reply& reply);
/// These throw on a line that is not such a message.
Request decode_request(std::string_view line);
Reply decode_reply(std::string_view line);

}  // namespace spanlight
