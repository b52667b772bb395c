#include "app/extract/extract.h"

#include <algorithm>
#include <filesystem>
#include <set>

#include "app/backends/torch_module.h"
#include "app/extract/chosen_spans.h"
#include "app/extract/layer_code.h"
#include "core/options/table.h"
#include "core/passes/scope_rules.h"
#include "core/protocol/extract_folder.h"
#include "core/support/atomic_file.h"
#include "core/support/error.h"
#include "core/support/quantities.h"
#include "core/support/shell_words.h"

namespace spanlight {
namespace {

using Role = RecordedTensor::Role;

/// The innermost scope that holds all the ops.
ScopeId common_scope(const Origins& origins, const RecordedSpans& recording) {
  ScopeId common = origins[recording.ops.front().span].scope;
  for (const RecordedOp& op : recording.ops) {
    while (!origins.contains(common, origins[op.span].scope)) common = origins[common].parent;
  }
  return common;
}

std::string scope_title(const Scope& scope) {
  return cat(scope.path.empty() ? "the model" : scope.path,
             scope.class_name.empty() ? "" : cat(" (", scope.class_name, ')'));
}

std::string title_of(const Origins& origins, ScopeId layer, bool is_whole, int call) {
  if (!is_whole) return "a part of " + scope_title(origins[layer]);
  return cat(call > 0 ? cat("call ", call, " of ") : "", scope_title(origins[layer]));
}

/// The folder's model is one module, so only a rule that holds for all its ops carries over.
void add_flags(const Origins& origins, const RecordedSpans& recording, const ModelOptions& options,
               ExtractReport& report) {
  const ScopeRules rules(origins, options);
  std::vector<std::string> flags;
  const auto add = [&](const char* flag, const std::string& usual, const auto& value_of) {
    std::set<std::string> values;
    for (const RecordedOp& op : recording.ops) values.insert(value_of(op.span));
    if (values.size() > 1) {
      report.notes.push_back(cat("Its ops had different rules for ", flag, ", which do not carry over: ",
                                 join({values.begin(), values.end()}, " and "), '.'));
    } else if (*values.begin() != usual) {
      flags.push_back(cat(flag, ' ', shell_quoted(*values.begin())));
    }
  };
  add("--device", cat(VirtualDevice::host()), [&](SpanId span) {
    return cat(rules.placement(span) != nullptr ? rules.placement(span)->device : options.device);
  });
  add("--offload", cat(kNative), [&](SpanId span) {
    return cat(rules.offload(span) != nullptr ? rules.offload(span)->backend : kNative);
  });
  add("--precision", cat(Precision::Saved), [&](SpanId span) {
    return cat(rules.precision(span) != nullptr ? rules.precision(span)->precision : Precision::Saved);
  });
  if (options.optimization != ModelOptions().optimization) flags.push_back(cat("-O", options.optimization));
  for (const std::string& pass : options.disabled_passes)
    flags.push_back("--disable-pass " + shell_quoted(pass));
  report.flags = join(flags, " ");
}

std::vector<std::string> notes_on(const RecordedSpans& recording, const Session& session,
                                  const ExtractRequest& request) {
  std::vector<std::string> notes;
  if (const std::optional<SpanId> decision = recording.first_decision) {
    notes.push_back(cat("From ", session.source().info.origins[*decision].source,
                        " on, the model decides by its tensors' values. The code holds only the path and the "
                        "numbers that these inputs gave."));
  }
  if (recording.is_random)
    notes.emplace_back("It draws random numbers. The outputs are those after torch.manual_seed(0).");
  if (!request.model.op_libraries.empty())
    notes.emplace_back(
        "For a custom op, load its library with torch.ops.load_library at the top of layer.py.");
  if (!recording.later_failure.empty())
    notes.emplace_back("LibTorch could not run the rest of the model, so an output may be missing.");
  if (const std::vector<std::string>& made_up = session.inputs().made_up; !made_up.empty())
    notes.push_back(cat("The model ran on made-up values of ", join(made_up, ", "), '.'));
  return notes;
}

RecordedSpans record(Session& session, const ExtractRequest& request, const ChosenSpans& chosen) {
  torch_module().runtime->set_threads(ThreadPool(request.threads).size());
  RecordedSpans recording = torch_module().record_spans(
      session.source(), {.inputs = session.inputs().values, .treat_as_eval = request.model.treat_as_eval},
      chosen.is_chosen);
  require(!recording.outputs.empty(),
          request.scopes.size() == 1 ? cat('\'', request.scopes[0], '\'') : "The selection",
          " computes no tensor on these inputs, so there is nothing to extract.");
  return recording;
}

/// The tensors of each file.
struct LayerFiles {
  std::vector<SavedTensor> weights;
  std::vector<SavedTensor> inputs;
  std::vector<SavedTensor> outputs;
};

LayerFiles list_tensors(const RecordedSpans& recording, const std::vector<std::string>& names,
                        ExtractReport& report) {
  LayerFiles files;
  const auto saved = [&](size_t index, const TorchTensor& value) {
    return SavedTensor{names[index], value, is_saved_as_bits(recording.tensors[index].type.dtype)};
  };
  for (size_t index = 0; index < names.size(); ++index) {
    const RecordedTensor& tensor = recording.tensors[index];
    if (tensor.role == Role::Weight) {
      files.weights.push_back(saved(index, tensor.value));
      report.weight_bytes += tensor.type.bytes();
    } else if (tensor.role == Role::Input) {
      files.inputs.push_back(saved(index, tensor.value));
      report.inputs.push_back({names[index], tensor.type});
    }
  }
  for (const auto& [tensor, expected] : recording.outputs) {
    files.outputs.push_back(saved(tensor.index, expected));
    report.outputs.push_back({names[tensor.index], recording.tensors[tensor.index].type});
  }
  return files;
}

/// The code comes first, since it marks the folder as one that another attempt may write over.
void write_folder(const std::filesystem::path& folder, const std::string& code, const LayerFiles& files) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  require(!error, "The folder '", folder.string(), "' cannot be made: ", error.message(), '.');
  write_file(folder / kLayerCodeFile, code);
  torch_module().save_tensors(folder / kLayerWeightsFile, files.weights);
  torch_module().save_tensors(folder / kLayerInputsFile, files.inputs);
  torch_module().save_tensors(folder / kLayerOutputsFile, files.outputs);
}

}  // namespace

ExtractReport answer_request(const ExtractRequest& request, Sessions& sessions,
                             const ProgressSink& progress) {
  const auto report_activity = [&](const char* activity) {
    if (progress) progress(activity, 0, 0);
  };
  require_room_for_layer(request.folder, files_read(request.model));
  Session& session = sessions.of(request.model);
  session.open(request.model);
  // A model that Spanlight cannot convert may still run in LibTorch, and is the more worth a report.
  const SourceModel& model = session.source();
  require(model.body && session.inputs().values.size() == model.inputs.size(), session.conversion_error());
  const Origins& origins = model.info.origins;
  const ChosenSpans chosen = choose_spans(origins, request);

  report_activity("Running the model in LibTorch");
  const RecordedSpans recording = record(session, request, chosen);
  const bool is_one_layer = chosen.scopes.size() == 1 && request.scopes.size() == 1 && request.spans.empty();
  const ScopeId layer = is_one_layer ? chosen.scopes[0] : common_scope(origins, recording);
  ExtractReport report{.title = title_of(origins, layer, is_one_layer, request.call),
                       .ops = std::ssize(recording.ops),
                       .notes = notes_on(recording, session, request)};
  if (const auto calls = std::ssize(origins[layer].calls); is_one_layer && request.call == 0 && calls > 1)
    report.notes.push_back(cat("The model calls it ", calls, " times, and the code holds each call."));
  add_flags(origins, recording, request.model, report);

  report_activity("Writing the layer");
  const std::vector<std::string> names = name_tensors(recording, model.info, layer);
  const LayerFiles files = list_tensors(recording, names, report);
  write_folder(request.folder, layer_code(recording, names, origins, report), files);
  return report;
}

}  // namespace spanlight
