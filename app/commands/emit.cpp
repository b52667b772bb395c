// `spanlight emit`: writes the code of each distinct kernel, and an index of the layers that use it.
#include <algorithm>
#include <filesystem>
#include <map>
#include <nlohmann/json.hpp>

#include "app/backends/kernel_code.h"
#include "app/commands/commands.h"
#include "app/commands/output.h"
#include "app/session/session.h"
#include "codegen/cuda/architecture.h"
#include "codegen/cuda/backend.h"
#include "core/ops/builder.h"
#include "core/protocol/profile_files.h"
#include "core/support/atomic_file.h"

namespace spanlight {
namespace {

struct Use {
  std::string name;
  std::vector<SpanId> spans;
};

struct DistinctKernel {
  KernelArtifact artifact;
  CodeForm form;
  std::vector<Use> uses;
};

/// The kernels that have one form of code, and a sentence on each kind of kernel that does not.
struct Selection {
  std::vector<DistinctKernel> kernels;
  std::vector<std::string> omissions;
};

std::string forms_text(const VirtualDevice& device) {
  std::vector<std::string> names;
  for (const CodeForm& form : forms_on(device)) {
    if (form.name != "schedule") names.push_back(form.name);
  }
  return join(names, ", ");
}

Selection kernels_with_form(const Artifact& artifact, const std::string& name) {
  Selection selection;
  std::map<size_t, size_t> position_by_number;
  std::map<std::string, int> left_out;
  for_each_step(*artifact.graph, [&](const Graph& graph, const PlanStep& step) {
    if (!step.group) return;
    const Node& last = *step.node;
    if (step.group->plan.kind == KernelKind::Call) {
      ++left_out[cat("in ", last.backend, ", for which no code is generated")];
      return;
    }
    if (last.type().elements() == 0) return;
    const auto form = std::ranges::find(forms_on(last.device), name, &CodeForm::name);
    if (form == forms_on(last.device).end()) {
      ++left_out[cat("on ", last.device, ", whose forms are ", forms_text(last.device))];
      return;
    }
    const size_t number = artifact.kernel_numbers.at(step.group);
    const auto [position, is_new] = position_by_number.emplace(number, selection.kernels.size());
    if (is_new) selection.kernels.push_back({artifact.kernels[number], *form, {}});
    selection.kernels[position->second].uses.push_back({step.group->name, spans_of(graph, *step.group)});
  });
  for (const auto& [reason, count] : left_out)
    selection.omissions.push_back(cat(count, count == 1 ? " kernel runs " : " kernels run ", reason, '.'));
  return selection;
}

/// The number makes it unique, and sorts the files in the order of their first use.
std::string file_name(const DistinctKernel& kernel, size_t number, size_t count) {
  constexpr size_t kLongestName = 80;
  std::string name = kernel.artifact.source.name.substr(0, kLongestName);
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
  entry["device"] = to_string(kernel.artifact.device);
  entry["target"] = kernel.artifact.target.name;
  entry["target_is_assumed"] = kernel.artifact.target.is_assumed;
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

/// Gives each kernel the target of its device, but for a CUDA device of another `architecture` than was asked
/// for.
void choose_targets(std::vector<DistinctKernel>& kernels, int threads, std::optional<int> architecture) {
  std::map<std::string, std::vector<KernelArtifact*>> by_device;
  for (DistinctKernel& kernel : kernels)
    by_device[to_string(kernel.artifact.device)].push_back(&kernel.artifact);
  for (const auto& [device, originals] : by_device) {
    std::vector<KernelArtifact> own;
    for (const KernelArtifact* original : originals) own.push_back(*original);
    set_targets(own, {threads, open_device});
    const Target& found = own.front().target;
    std::optional<Target> asked_for;
    if (architecture && own.front().device.kind == kCuda && *architecture != cuda::architecture_of(found)) {
      asked_for = cuda::target_for(*architecture);
      asked_for->is_assumed = true;
    }
    if (found.is_assumed)
      tell(cat("note: This machine has no ", device,
               ", so its code is for a typical device: ", asked_for.value_or(found).name, '.'));
    for (size_t index = 0; index < own.size(); ++index) {
      // The tiles that were chosen for the device need not suit another architecture.
      if (asked_for) {
        originals[index]->target = *asked_for;
      } else {
        *originals[index] = own[index];
      }
    }
  }
}

}  // namespace

std::string execute(const EmitCommand& command, const FileWatch& watch) {
  std::optional<int> architecture;
  if (command.cuda_architecture) architecture = choose_architecture(*command.cuda_architecture);
  Session session;
  const ModelInfo& info = session.open(command.model).info;
  tell_problems(info, session.conversion_error());
  auto [kernels, omissions] =
      kernels_with_form(make_artifact(session.final_graph(command.model)), command.form);
  require(!kernels.empty() || omissions.empty(), "No kernel has the form ", command.form, ". ",
          join(omissions, " "), " --device, --place and --offload choose where kernels run.");
  for (const std::string& omission : omissions) tell("note: not written: " + omission);
  choose_targets(kernels, command.threads, architecture);

  Texts texts;
  Json index;
  index["format"] = kJsonFormat;
  name_machine(index, machine_of(command.model));
  index["form"] = command.form;
  index["kernels"] = Json::array();
  std::vector<std::vector<std::string>> rows{{"uses", "file", "on", "first from"}};
  for (size_t number = 0; number < kernels.size(); ++number) {
    const DistinctKernel& kernel = kernels[number];
    const std::string file = file_name(kernel, number, kernels.size());
    texts.emplace_back(file, write_code(kernel.artifact, kernel.form));
    index["kernels"].push_back(index_entry(kernel, file, info.origins, command.naming));
    rows.push_back({cat(kernel.uses.size()), file, to_string(kernel.artifact.device),
                    info.origins.name(kernel.uses.front().spans.front(), command.naming)});
  }
  texts.emplace_back(kKernelIndex, dump(index, 1) + '\n');
  watch.require_unchanged();
  write_all_into_folder(texts, command);
  return table(rows, 1);
}

}  // namespace spanlight
