#include "app/backends/kernel_code.h"

#include "core/runtime/plan.h"
#include "codegen/cuda/architecture.h"
#include "codegen/cuda/ptx.h"
#include "codegen/llvm/cpu_device.h"
#include "codegen/llvm/jit.h"
#include "codegen/loops/printer.h"
#include "codegen/opencl/source.h"
#include "codegen/schedule/schedule.h"
#include "core/ir/text.h"
#include "core/runtime/artifact.h"
#include "core/runtime/thread_pool.h"

namespace spanlight {
namespace {

using namespace codegen;
using Loops = const codegen::Program&;
using Options = const CodeOptions&;

codegen::Program schedule_on(DeviceKind kind, const KernelSource& source, Options options) {
  if (kind == DeviceKind::OpenCl) return schedule_for_gpu(source, {});
  if (kind == DeviceKind::Cuda) return schedule_for_gpu(source, cuda::schedule_target());
  static const int kCores = ThreadPool().size();
  Target target = host_target();
  target.threads = options.threads > 0 ? options.threads : kCores;
  return schedule(source, target);
}

std::string choices_of(Loops program, Options /*options*/) {
  std::string text;
  for (const std::string& choice : program.choices) text += choice + '\n';
  for (size_t index = 0; index < program.stages.size(); ++index) {
    const auto& [tasks, body, group_size] = program.stages[index];
    text += cat(program.stages.size() == 1 ? "Work" : cat("Stage ", index + 1), ": ", tasks,
                group_size > 0 ? " work-group" : " task", tasks == 1 ? "" : "s",
                group_size > 0 ? cat(" of ", group_size) : "", '\n');
  }
  return text;
}

CodeText offloaded_call(const Graph& graph, const PlanStep& step, const Origins& origins) {
  const Node& node = *step.node;
  if (step.kind == PlanStep::Kind::Kernel) {
    return {"call", "Call",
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
  return {"call", "Call", text};
}

std::vector<CodeText> forms_of(const Graph& graph, const PlanStep& step, const Origins& origins,
                               Options options) {
  const Node& last = *step.node;
  if (step.kind != PlanStep::Kind::Kernel || last.backend != kNative)
    return {offloaded_call(graph, step, origins)};
  if (last.type().elements() == 0) return {{"schedule", "Schedule", "Work: none, as the result is empty\n"}};
  const codegen::Program program = schedule_on(*last.device.kind, kernel_source(graph, step), options);
  std::vector<CodeText> texts;
  for (const CodeForm& form : code_forms(*last.device.kind))
    texts.push_back({std::string(form.name), std::string(form.title), form.write(program, options)});
  return texts;
}

}  // namespace

std::vector<CodeForm> code_forms(DeviceKind kind) {
  std::vector<CodeForm> forms{
      {"schedule", "Schedule", "txt", choices_of},
      {"loops", "Loop IR", "loops", [](Loops program, Options) { return to_string(program); }}};
  if (kind == kCpu) {
    forms.push_back(
        {"llvm", "LLVM IR", "ll", [](Loops program, Options) { return llvm_ir_of(program, host_target()); }});
    forms.push_back(
        {"asm", "Assembly", "s", [](Loops program, Options) { return assembly_of(program, host_target()); }});
  } else if (kind == DeviceKind::OpenCl) {
    forms.push_back({"opencl", "OpenCL", "cl",
                     [](Loops program, Options) { return opencl_source(std::vector{program}); }});
  } else {
    require(kind == DeviceKind::Cuda, "The code of this kind of device cannot be shown.");
    forms.push_back({"llvm", "LLVM IR", "ll", [](Loops program, Options options) {
                       return cuda::llvm_ir_of(program, options.cuda_architecture);
                     }});
    forms.push_back({"ptx", "PTX", "ptx", [](Loops program, Options options) {
                       return cuda::compile_to_ptx(program, options.cuda_architecture).ptx;
                     }});
  }
  return forms;
}

std::string write_code(const KernelSource& source, DeviceKind kind, const CodeForm& form, Options options) {
  return form.write(schedule_on(kind, source, options), options);
}

KernelCode kernel_code(const Graph& graph, const Origins& origins, const std::string& kernel,
                       Options options) {
  std::optional<KernelCode> code;
  for_each_step(graph, [&](const Graph& owner, const PlanStep& step) {
    if (step.group && step.group->name == kernel)
      code = {kernel, to_string(step.node->device), step.node->backend,
              forms_of(owner, step, origins, options)};
  });
  require(code.has_value(), "The model has no kernel '", kernel, "'.");
  return *std::move(code);
}

}  // namespace spanlight
