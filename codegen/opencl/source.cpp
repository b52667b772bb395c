#include "codegen/opencl/source.h"

#include <algorithm>

#include "codegen/opencl/expressions.h"
#include "core/support/error.h"

namespace spanlight::codegen {
namespace {

using opencl::type_name;

bool uses(std::span<const LoopProgram> programs, DType dtype) {
  return std::any_of(programs.begin(), programs.end(), [&](const LoopProgram& program) {
    return std::any_of(program.instructions.begin(), program.instructions.end(),
                       [&](const Instruction& instruction) { return instruction.type.dtype == dtype; });
  });
}

class LaunchPrinter {
 public:
  LaunchPrinter(const LoopProgram& program, std::string& text)
      : program_(&program), text_(&text), names_(program.instructions.size()) {}

  void print_function(const std::string& name, const Phase& phase) {
    std::vector<std::string> parameters;
    for (const size_t number : parameters_of(*program_, phase)) parameters.push_back(parameter(number));
    line(0, cat("\n__kernel __attribute__((reqd_work_group_size(", phase.group_size, ", 1, 1)))"));
    line(0, cat("void ", name, '(', join(parameters, ", "), ") {"));
    for (const size_t number : buffers_used(*program_, phase)) {
      const Buffer& buffer = program_->buffers[number];
      if (buffer.space != AddressSpace::Local) continue;
      line(1, cat("__local ", type_name(buffer.dtype), ' ', buffer.name, '[', buffer.elements,
                  "] __attribute__((aligned(16)));"));
    }
    print(phase.body, 1);
    line(0, "}");
  }

 private:
  void line(size_t depth, const std::string& content) {
    *text_ += cat(std::string(2 * depth, ' '), content, '\n');
  }

  std::string parameter(size_t number) const {
    const Buffer& buffer = program_->buffers[number];
    const char* space = buffer.space == AddressSpace::Constant ? "__constant " : "__global ";
    return cat(space, buffer.space == AddressSpace::Input ? "const " : "", type_name(buffer.dtype),
               "* restrict ", buffer.name);
  }

  std::string declare(InstructionId id, char prefix) {
    names_[id] = cat(prefix, declared_++);
    return cat(type_name((*program_)[id].type.dtype), ' ', names_[id]);
  }

  /// Offsets are added as integers, since a pointer on its way may lie outside the buffer.
  std::string element(const Instruction& access) const {
    std::vector<std::string> terms;
    const Instruction* step = &access;
    for (; step->opcode != Opcode::Buffer; step = &(*program_)[step->operands[0]]) {
      const std::string& term = names_[step->operands[1]];
      if (term != "0") terms.insert(terms.begin(), term);
    }
    return cat(program_->buffers[step->integer].name, '[', terms.empty() ? "0" : join(terms, " + "), ']');
  }

  void print(const Block& block, size_t depth) {
    for (const InstructionId id : block) print(id, depth);
  }

  void print(InstructionId id, size_t depth) {
    const Instruction& instruction = (*program_)[id];
    std::vector<std::string> operands;
    for (const InstructionId operand : instruction.operands) operands.push_back(names_[operand]);
    switch (instruction.opcode) {
      case Opcode::Constant:
        names_[id] = opencl::literal(instruction);
        return;
      case Opcode::Buffer:
      case Opcode::Offset:
        return;
      case Opcode::Load:
      case Opcode::Store:
        return line(depth, access(id, operands));
      case Opcode::Barrier:
        return line(depth, "barrier(CLK_LOCAL_MEM_FENCE);");
      case Opcode::Variable:
        return line(depth, cat(declare(id, 'v'), ';'));
      case Opcode::Write:
        return line(depth, cat(operands[0], " = ", operands[1], ';'));
      case Opcode::Loop:
        return print_loop(id, operands, depth);
      case Opcode::If:
        return print_branch(instruction, operands[0], depth);
      default:
        const DType from = (operands.empty() ? instruction : (*program_)[instruction.operands[0]]).type.dtype;
        line(depth, cat(declare(id, 't'), " = ", opencl::expression(instruction, from, operands), ';'));
    }
  }

  std::string access(InstructionId id, const std::vector<std::string>& operands) {
    const Instruction& instruction = (*program_)[id];
    const std::string& mask = operands[2];
    const bool is_masked = mask != "true";
    const std::string place = element(instruction);
    if (instruction.opcode == Opcode::Store)
      return cat(is_masked ? cat("if (", mask, ") ") : "", place, " = ", operands[3], ';');
    return cat(declare(id, 't'), " = ", is_masked ? cat(mask, " ? ", place, " : 0") : place, ';');
  }

  void print_loop(InstructionId id, const std::vector<std::string>& bounds, size_t depth) {
    const Instruction& loop = (*program_)[id];
    require(loop.kind != LoopKind::Parallel, "The kernel ", program_->name, " was scheduled for a CPU");
    line(depth, loop.kind == LoopKind::Unrolled ? "#pragma unroll" : "#pragma unroll 1");
    const std::string declaration = declare(id, 'i');
    line(depth, cat("for (", declaration, " = ", bounds[0], "; ", names_[id], " < ", bounds[1], "; ++",
                    names_[id], ") {"));
    print(loop.body, depth + 1);
    line(depth, "}");
  }

  void print_branch(const Instruction& branch, const std::string& condition, size_t depth) {
    line(depth, cat("if (", condition, ") {"));
    print(branch.body, depth + 1);
    if (!branch.otherwise.empty()) line(depth, "} else {");
    print(branch.otherwise, depth + 1);
    line(depth, "}");
  }

  const LoopProgram* program_;
  std::string* text_;
  std::vector<std::string> names_;
  int declared_ = 0;
};

}  // namespace

std::string opencl_function_name(size_t program, size_t phase) { return cat("kernel", program, '_', phase); }

std::string opencl_source(std::span<const LoopProgram> programs) {
  std::string text = "#pragma OPENCL FP_CONTRACT OFF\n";
  if (uses(programs, DType::Float64)) text += "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n";
  if (uses(programs, DType::Float16)) text += opencl::float16_functions();
  for (size_t number = 0; number < programs.size(); ++number) {
    const LoopProgram& program = programs[number];
    for (size_t phase = 0; phase < program.phases.size(); ++phase)
      LaunchPrinter(program, text).print_function(opencl_function_name(number, phase), program.phases[phase]);
  }
  return text;
}

}  // namespace spanlight::codegen
