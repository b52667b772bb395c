#include "app/backends/kernel_code.h"

#include "app/backends/backends.h"
#include "core/ir/text.h"

namespace spanlight {
namespace {

CodeText offloaded_call(const Graph& graph, const PlanStep& step, const Origins& origins) {
  const Node& node = *step.node;
  const CodeForm form{"call", "Call", "txt"};
  if (step.kind == PlanStep::Kind::Kernel) {
    return {form,
            cat("# One call of ", node.offload ? node.offload->pattern : to_string(node.backend),
                ". The library brings its own code.\n", to_text(kernel_source(graph, step).body, origins))};
  }
  std::string text =
      cat("# One call of ", node.label(), ". LibTorch brings its own code.\nWhy: ", node.reason, '\n');
  for (const auto& [name, value] : node.attributes) {
    const auto* operand = value.get_if<Operand>();
    text += cat(name, ": ",
                operand ? to_string(graph.type(node.inputs.at(operand->index))) : to_string(value), '\n');
  }
  for (const Result& result : node.results) text += cat("Result: ", result.type, '\n');
  return {form, text};
}

/// Null where this machine lacks it.
std::shared_ptr<Device> open_if_present(const VirtualDevice& device, const DeviceProvider& open) {
  try {
    return open(device, kNative);
  } catch (const Error&) {
    return nullptr;
  }
}

KernelCode code_of_step(const Graph& graph, const PlanStep& step, const Origins& origins,
                        const Artifact* loaded, const ProgramOptions& options) {
  const Node& last = *step.node;
  KernelCode code{step.group->name, to_string(last.device), last.backend};
  if (step.group->plan.kind == KernelKind::Call) {
    code.forms = {offloaded_call(graph, step, origins)};
    return code;
  }
  if (last.type().elements() == 0) {
    code.forms = {{forms_on(last.device).at(0), "Work: none, as the result is empty\n"}};
    return code;
  }
  KernelArtifact kernel{kernel_source(graph, step), {}, last.device};
  if (loaded != nullptr) {
    const KernelArtifact& shared = loaded->kernels.at(loaded->kernel_numbers.at(step.group));
    kernel.target = shared.target;
    kernel.source.plan.choices = shared.source.plan.choices;
  } else {
    set_targets({&kernel, 1}, options);
  }
  code.target = kernel.target.name;
  code.is_target_assumed = kernel.target.is_assumed;
  for (const CodeForm& form : forms_on(last.device)) code.forms.push_back({form, write_code(kernel, form)});
  return code;
}

}  // namespace

void set_targets(std::span<KernelArtifact> kernels, const ProgramOptions& options) {
  if (kernels.empty()) return;
  const VirtualDevice& place = kernels.front().device;
  const std::shared_ptr<Device> device = open_if_present(place, options.devices);
  ThreadPool pool(options.threads);
  Target target = device ? device->target() : functions_of(place, kNative).typical_target();
  target.is_assumed = !device;
  target.threads = pool.size();
  for (KernelArtifact& kernel : kernels) kernel.target = target;
  if (device && device->limits_depend_on_code()) device->load(kernels, pool, {});
}

const std::vector<CodeForm>& forms_on(const VirtualDevice& device) {
  return find_backend(all_backends(), device.kind.value(), kNative)->forms;
}

std::string write_code(const KernelArtifact& kernel, const CodeForm& form) {
  return functions_of(kernel.device, kNative).write_code(kernel, form.name);
}

KernelCode kernel_code(const Graph& graph, const Origins& origins, const std::string& name,
                       const Artifact* loaded, const ProgramOptions& options) {
  std::optional<KernelCode> code;
  for_each_step(graph, [&](const Graph& owner, const PlanStep& step) {
    if (step.group && step.group->name == name) code = code_of_step(owner, step, origins, loaded, options);
  });
  require(code.has_value(), "The model has no kernel '", name, "'.");
  return *std::move(code);
}

}  // namespace spanlight
