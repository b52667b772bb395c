// `spanlight run`: compiles and times a model, and writes its outputs.
#include <nlohmann/json.hpp>

#include "app/commands/commands.h"
#include "app/commands/output.h"
#include "app/session/session.h"
#include "app/tensors/tensor_values.h"
#include "core/protocol/profile_files.h"
#include "core/support/atomic_file.h"
#include "importer/formats/npz.h"

namespace spanlight {
namespace {

void write_outputs(const std::string& path, const std::vector<Tensor>& outputs, const FileWatch& watch) {
  std::vector<NamedTensor> arrays;
  std::vector<std::string> notes;
  for (const Tensor& output : outputs) {
    const std::string name = cat("arr_", arrays.size());
    arrays.push_back({name, for_numpy(output, name, notes)});
  }
  for (const std::string& note : notes) tell("note: " + note);
  write_npz(path, arrays, [&] { watch.require_unchanged(); });
}

std::string as_json(const Measurement& measurement, const ModelInfo& info, const RunCommand& command) {
  const RunReport& report = measurement.report;
  Json json;
  json["format"] = kJsonFormat;
  json.update(Json(report));
  json["outputs"] = info.outputs;
  for (size_t index = 0; index < report.kernels.size(); ++index) {
    name_spans(json["kernels"][index], report.kernels[index].spans, info.origins, command.naming);
    json["kernels"][index].erase("shares");
  }
  for (size_t index = 0; index < report.copies.size(); ++index)
    name_spans(json["copies"][index], report.copies[index].spans, info.origins, command.naming);
  json.erase("layers");
  if (!command.request.profile) {
    for (const char* key : {"kernels", "copies", "timeline", "copies_ms", "outside_ms"}) json.erase(key);
  }
  return dump(json) + '\n';
}

std::string kernel_table(const RunReport& report, const Origins& origins, SpanNaming naming) {
  constexpr size_t kNumberColumns = 4;
  double total = 0;
  for (const KernelProfile& kernel : report.kernels) total += kernel.median_ms;
  std::vector<std::vector<std::string>> rows{
      {"ms", "p90", "share", "GFLOP/s", "kernel", "on", "from", "precision", "instructions"}};
  for (const KernelProfile& kernel : report.kernels) {
    rows.push_back({fixed(kernel.median_ms, 3), fixed(kernel.p90_ms, 3),
                    total > 0 ? fixed(100 * kernel.median_ms / total, 1) + '%' : "",
                    flops_rate(kernel) > 0 ? fixed(flops_rate(kernel) / 1e9, 1) : "", kernel.name,
                    cat(kernel.device, ' ', kernel.backend),
                    join(span_names(kernel.spans, origins, naming), ", "), kernel.precision,
                    kernel.instructions});
  }
  return table(rows, kNumberColumns) +
         cat('\n', report.kernels.size(), " kernels take ", fixed(total, 3), " ms",
             report.copies.empty() ? "" : cat(", copies ", fixed(report.copies_ms, 3), " ms"), ", and ",
             fixed(report.outside_ms, 3), " ms pass outside them\n");
}

std::string copy_table(const RunReport& report, const Origins& origins, SpanNaming naming) {
  if (report.copies.empty()) return {};
  std::vector<std::vector<std::string>> rows{{"ms", "p90", "bytes", "copy", "for"}};
  for (const CopyProfile& copy : report.copies) {
    rows.push_back({fixed(copy.median_ms, 3), fixed(copy.p90_ms, 3), cat(copy.bytes),
                    cat(copy.from, " to ", copy.to), origins.name(copy.spans.front(), naming)});
  }
  return '\n' + table(rows, 3) + '\n';
}

std::string as_text(const Measurement& measurement, const ModelInfo& info, const RunCommand& command) {
  const RunReport& report = measurement.report;
  std::string text = command.request.profile ? kernel_table(report, info.origins, command.naming) : "";
  text += copy_table(report, info.origins, command.naming);
  for (size_t index = 0; index < measurement.outputs.size(); ++index) {
    text += cat(index < info.outputs.size() ? info.outputs[index].name : cat("output ", index), ": ",
                measurement.outputs[index].type.plain(), '\n');
  }
  const auto counted = [](size_t count, const char* noun) {
    return cat(count, ' ', noun, count == 1 ? "" : "s");
  };
  return cat(text, "compiled in ", fixed(report.compile_ms, 0), " ms, weights packed in ",
             fixed(report.prepare_ms, 0), " ms",
             report.warm_up_ms > 0 ? cat(", warmed up in ", fixed(report.warm_up_ms, 1), " ms") : "",
             "\nmedian ", fixed(report.median_ms, 3), " ms of ", counted(report.runs_ms.size(), "run"),
             " on ", counted(report.threads, "thread"), '\n');
}

}  // namespace

std::string execute(const RunCommand& command, const FileWatch& watch) {
  Session session;
  const ModelInfo& info = session.open(command.request.model).info;
  tell_problems(info, session.conversion_error());
  RunRequest request = command.request;
  request.profile = request.profile || !command.trace_path.empty() || !command.csv_path.empty();
  const Measurement measurement = session.run(request);
  watch.require_unchanged();
  // First, since an output may be a weight or an input, whose file is then read once more.
  if (!command.outputs_path.empty()) write_outputs(command.outputs_path, measurement.outputs, watch);
  if (!command.trace_path.empty())
    write_file(command.trace_path, profile_trace(info.origins, measurement.report, command.naming));
  if (!command.csv_path.empty())
    write_file(command.csv_path, profile_csv(info.origins, measurement.report, command.naming));
  return command.json ? as_json(measurement, info, command) : as_text(measurement, info, command);
}

}  // namespace spanlight
