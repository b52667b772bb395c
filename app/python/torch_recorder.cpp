#include "app/python/torch_recorder.h"

#include <sys/mman.h>

#include <cctype>

#include "app/descriptor.h"
#include "app/session/sessions.h"
#include "app/tensors/tensor_values.h"
#include "core/runtime/default_threads.h"
#include "core/support/error.h"

namespace spanlight {
namespace {

/// The helper's Python may lack NumPy, so the elements go bare into `values`, and their types into words.
void pass_inputs(const SourceModel& model, const ModelOptions& options, int values,
                 std::vector<std::string>& words, std::vector<std::string>& notes) {
  require(model.body.has_value(), options.path,
          " holds no graph to run. Name the model's SPEC, with this file as its --weights.");
  const ChosenInputs inputs = choose_inputs(model, options);
  if (!inputs.missing.empty()) {
    fail("The file records no shape for ", join(inputs.missing, ", "), ". Give each one, as in --shape ",
         inputs.missing.front(), "=1x3x224x224, or give values with --inputs.");
  }
  for (size_t index = 0; index < inputs.values.size(); ++index) {
    const Tensor tensor = row_major(inputs.values[index]);
    const std::span<char> bytes = tensor.elements<char>();
    require(write_all(values, {bytes.data(), bytes.size()}), "There is no memory for PyTorch's inputs.");
    std::vector<std::string> sizes;
    for (const int64_t size : tensor.type.shape) sizes.push_back(cat(size));
    words.push_back(cat("--input=", model.info.inputs[index].name, '=', join(sizes, "x"), ':',
                        torch_name(tensor.type.dtype)));
  }
  words.push_back(cat("--values=/proc/self/fd/", values));
  notes = inputs.notes;
}

bool has_rules(ModelOptions options) {
  options.device = VirtualDevice::host();
  return !agree_on(Affects::Lowering, options, {});
}

/// The helper's own notes are clauses.
std::string as_sentence(std::string clause) {
  if (!clause.empty())
    clause.front() = static_cast<char>(std::toupper(static_cast<unsigned char>(clause.front())));
  return clause + '.';
}

}  // namespace

TorchRecord record_in_pytorch(const RecordRequest& request, Sessions& sessions, const OnHelperLine& on_line) {
  const ModelOptions& options = request.model;
  std::vector<std::string> words{cat("--device=", options.device),
                                 cat("--threads=", request.threads > 0 ? request.threads : default_threads()),
                                 cat("--seconds=", request.seconds)};
  if (request.compile) words.emplace_back("--compile");
  for (const std::string& library : options.op_libraries) words.push_back("--library=" + library);
  std::vector<std::string> notes;
  // The helper inherits it.
  const OwnedDescriptor values(memfd_create("inputs", 0));
  if (!options.path.empty())
    pass_inputs(sessions.of(options).read_source(options), options, values.get(), words, notes);
  if (request.spec.empty()) {
    words.insert(words.end(), {"--file=" + options.path, "--program=" + options.program});
  } else {
    words.insert(words.end(), {resolve_example(request.spec), "--output=" + request.output});
    words.insert(words.end(), request.arguments.begin(), request.arguments.end());
  }

  const HelperResult result =
      run_helper({request.python, "record.py", words, "Recording", "recorded"}, on_line);
  TorchRecord record = parse_record(result.line, "What the helper printed");
  for (const std::string& note : result.notes) notes.push_back(as_sentence(note));
  if (has_rules(options)) notes.emplace_back("Rules do not reach PyTorch, which ran the model as it is.");
  if (options.treat_as_eval && record.source == "exported graph")
    notes.emplace_back("PyTorch ran the graph in the mode that it was exported in.");
  record.notes.insert(record.notes.end(), notes.begin(), notes.end());
  return record;
}

}  // namespace spanlight
