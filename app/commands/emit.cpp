// `spanlight emit`: writes the code of each distinct kernel, and an index of the layers that use it.
#include <algorithm>
#include <filesystem>
#include <map>
#include <nlohmann/json.hpp>

#include "app/commands/commands.h"
#include "app/commands/output.h"
#include "app/session/session.h"
#include "app/backends/kernel_code.h"
#include "core/runtime/plan.h"
#include "codegen/cuda/architecture.h"
#include "core/ops/builder.h"
#include "core/support/atomic_file.h"

namespace spanlight {
namespace {

struct Use {
  std::string name;
  std::vector<SpanId> spans;
};

struct DistinctKernel {
  KernelSource source;
  VirtualDevice device;
  CodeForm form;
  std::vector<Use> uses;
};

/// Finds the kernels that have one form of code, and says which do not.
class Collector {
 public:
  explicit Collector(std::string form) : form_(std::move(form)) {}

  void add(const Graph& graph) {
    for_each_step(graph, [this](const Graph& owner, const PlanStep& step) {
      if (step.group) add(owner, step);
    });
  }

  const std::vector<DistinctKernel>& kernels() const { return kernels_; }

  std::vector<std::string> omissions() const {
    std::vector<std::string> sentences;
    for (const auto& [reason, count] : left_out_)
      sentences.push_back(cat(count, count == 1 ? " kernel runs " : " kernels run ", reason, '.'));
    return sentences;
  }

 private:
  void add(const Graph& graph, const PlanStep& step) {
    const Node& last = *step.node;
    if (step.kind != PlanStep::Kind::Kernel || last.backend != kNative) {
      ++left_out_[cat("in ", last.backend, ", for which no code is generated")];
      return;
    }
    if (last.type().elements() == 0) return;
    std::vector<std::string> others;
    for (const CodeForm& form : code_forms(*last.device.kind)) {
      if (form.name == form_) return add(graph, step, form);
      if (form.name != "schedule") others.emplace_back(form.name);
    }
    ++left_out_[cat("on ", last.device, ", whose forms are ", join(others, ", "))];
  }

  void add(const Graph& graph, const PlanStep& step, const CodeForm& form) {
    KernelSource source = kernel_source(graph, step);
    const VirtualDevice& device = step.node->device;
    const auto [entry, is_new] = numbers_.emplace(cat(device, '\n', structure_of(source)), kernels_.size());
    if (is_new) kernels_.push_back({std::move(source), device, form, {}});
    Use& use = kernels_[entry->second].uses.emplace_back(step.group->name);
    for (const NodeId id : step.group->nodes) merge_spans(use.spans, graph[id].spans);
  }

  std::string form_;
  std::vector<DistinctKernel> kernels_;
  std::map<std::string, size_t> numbers_;
  std::map<std::string, int> left_out_;
};

/// The number makes it unique, and sorts the files in the order of their first use.
std::string file_name(const DistinctKernel& kernel, size_t number, size_t count) {
  constexpr size_t kLongestName = 80;
  std::string name = kernel.source.name.substr(0, kLongestName);
  const auto is_unsafe = [](unsigned char letter) { return letter > 'z' || std::isalnum(letter) == 0; };
  std::replace_if(name.begin(), name.end(), is_unsafe, '_');
  return cat(std::string(cat(count).size() - cat(number).size(), '0'), number, '_', name, '.',
             kernel.form.extension);
}

/// Each file's name with its text, in the order of writing.
using Texts = std::vector<std::pair<std::string, std::string>>;

void write_all_into_folder(const Texts& texts, const EmitCommand& command) {
  const std::filesystem::path folder = command.folder;
  std::vector<NamedFile> outputs;
  for (const auto& [name, text] : texts) outputs.push_back({"--output", folder / name});
  require_separate_outputs(outputs, command.files_in_use);
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  require(!error, "The folder '", command.folder, "' cannot be made: ", error.message(), '.');
  for (const auto& [name, text] : texts) write_file(folder / name, text);
}

Json index_entry(const DistinctKernel& kernel, const std::string& file, const Origins& origins,
                 SpanNaming naming) {
  Json entry;
  entry["file"] = file;
  entry["device"] = to_string(kernel.device);
  for (const Use& use : kernel.uses) {
    Json& listed = entry["uses"].emplace_back();
    listed["name"] = use.name;
    listed["layers"] = span_names(use.spans, origins, naming);
  }
  return entry;
}

int choose_architecture(int wanted) {
  const int architecture = cuda::architecture_for(wanted);
  if (architecture != wanted)
    tell(cat("note: sm_", architecture, " stands in for sm_", wanted, ", which LLVM does not know."));
  return architecture;
}

}  // namespace

std::string execute(const EmitCommand& command, const FileWatch& watch) {
  const int architecture = choose_architecture(command.cuda_architecture);
  Engine engine;
  const ModelInfo& info = engine.open(command.model).info;
  tell_problems(info, engine.obstacle());
  Collector collector(command.form);
  collector.add(engine.stage({command.model, kFinalStage}));
  const std::vector<DistinctKernel>& kernels = collector.kernels();
  const std::vector<std::string> omissions = collector.omissions();
  require(!kernels.empty() || omissions.empty(), "No kernel has the form ", command.form, ". ",
          join(omissions, " "), " --device, --place and --offload choose where kernels run.");
  for (const std::string& omission : omissions) tell("note: not written: " + omission);

  Texts texts;
  Json index;
  index["format"] = kJsonFormat;
  index["form"] = command.form;
  index["kernels"] = Json::array();
  std::vector<std::vector<std::string>> rows{{"uses", "file", "on", "first from"}};
  for (size_t number = 0; number < kernels.size(); ++number) {
    const DistinctKernel& kernel = kernels[number];
    const std::string file = file_name(kernel, number, kernels.size());
    texts.emplace_back(
        file, write_code(kernel.source, *kernel.device.kind, kernel.form, {command.threads, architecture}));
    index["kernels"].push_back(index_entry(kernel, file, info.origins, command.naming));
    rows.push_back({cat(kernel.uses.size()), file, to_string(kernel.device),
                    info.origins.name(kernel.uses.front().spans.front(), command.naming)});
  }
  texts.emplace_back(kKernelIndex, dump(index, 1) + '\n');
  watch.require_unchanged();
  write_all_into_folder(texts, command);
  return table(rows, 1);
}

}  // namespace spanlight
