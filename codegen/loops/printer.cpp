#include "codegen/loops/printer.h"

#include <array>

#include "core/support/text.h"

namespace spanlight::codegen {
namespace {

std::string name_of(Opcode opcode) {
  static constexpr std::array kNames{
      "constant",   "buffer",       "group",   "item",       "previous",    "lanes",    "splat",
      "slice",      "spread",       "zip",     "any",        "cast",        "bitcast",  "add",
      "subtract",   "multiply",     "divide",  "remainder",  "quotient",    "modulo",   "multiply_add",
      "negate",     "abs",          "sqrt",    "floor",      "ceil",        "truncate", "round",
      "and",        "or",           "xor",     "shift_left", "shift_right", "equal",    "not_equal",
      "less",       "less_equal",   "select",  "call",       "dot",         "tile",     "mma",
      "shuffle",    "offset",       "load",    "store",      "prefetch",    "pin",      "start_copy",
      "end_copies", "await_copies", "barrier", "variable",   "read",        "write",    "loop",
      "if"};
  static_assert(kNames.size() == static_cast<size_t>(Opcode::If) + 1);
  return kNames.at(static_cast<size_t>(opcode));
}

std::string name_of(AddressSpace space) {
  static constexpr std::array kNames{"input",   "output", "temporary", "zeros",
                                     "private", "kept",   "local",     "constant"};
  return kNames.at(static_cast<size_t>(space));
}

std::string prefix_of(LoopKind kind) {
  static constexpr std::array kPrefixes{"", "parallel ", "unrolled "};
  return kPrefixes.at(static_cast<size_t>(kind));
}

class Printer {
 public:
  explicit Printer(const LoopProgram& program) : program_(&program), names_(program.instructions.size()) {}

  std::string print() {
    text_ = cat("kernel ", program_->name, '\n');
    for (const Buffer& buffer : program_->buffers) {
      line(1, cat(name_of(buffer.space), ' ', buffer.name, ": ", buffer.dtype, '[', buffer.elements, ']'));
    }
    for (const Phase& phase : program_->phases) {
      const bool is_launch = phase.group_size > 0;
      if (is_launch) line(1, cat("launch ", phase.tasks, " groups of ", phase.group_size));
      print(phase.body, is_launch ? 2 : 1);
    }
    return text_;
  }

 private:
  void line(size_t depth, const std::string& content) {
    text_ += cat(std::string(2 * depth, ' '), content, '\n');
  }

  const std::string& define(InstructionId id, char prefix) { return names_[id] = cat(prefix, defined_++); }

  std::string place(const Instruction& access) const {
    const InstructionId mask = access.operands[2];
    const std::string element = cat(names_[access.operands[0]], '[', names_[access.operands[1]], ']');
    return (*program_)[mask].opcode == Opcode::Constant ? element : cat(element, " where ", names_[mask]);
  }

  std::string expression(const Instruction& instruction) const {
    if (instruction.opcode == Opcode::Load) return place(instruction);
    std::vector<std::string> operands;
    for (const InstructionId operand : instruction.operands) operands.push_back(names_[operand]);
    if (instruction.opcode == Opcode::Slice || instruction.opcode == Opcode::Spread ||
        instruction.opcode == Opcode::Zip || instruction.opcode == Opcode::Shuffle ||
        instruction.opcode == Opcode::Prefetch || instruction.opcode == Opcode::AwaitCopies)
      operands.push_back(cat(instruction.integer));
    return cat(!instruction.name.empty() ? instruction.name : name_of(instruction.opcode), '(',
               join(operands, ", "), ')');
  }

  void print(const Block& block, size_t depth) {
    for (const InstructionId id : block) print(id, depth);
  }

  void print(InstructionId id, size_t depth) {
    const Instruction& instruction = (*program_)[id];
    const auto operand = [&](size_t index) { return names_[instruction.operands[index]]; };
    switch (instruction.opcode) {
      case Opcode::Constant:
        names_[id] = is_float(instruction.type.dtype) ? cat(instruction.real) : cat(instruction.integer);
        break;
      case Opcode::Buffer:
        names_[id] = program_->buffers[instruction.integer].name;
        break;
      case Opcode::Variable:
        line(depth, cat("variable ", define(id, 'v'), ": ", instruction.type));
        break;
      case Opcode::Write:
        line(depth, cat(operand(0), " = ", operand(1)));
        break;
      case Opcode::Store:
        line(depth, cat(place(instruction), " = ", operand(3)));
        break;
      case Opcode::Prefetch:
      case Opcode::Pin:
      case Opcode::Tile:
      case Opcode::StartCopy:
      case Opcode::EndCopies:
      case Opcode::AwaitCopies:
      case Opcode::Barrier:
        line(depth, expression(instruction));
        break;
      case Opcode::Loop:
        line(depth,
             cat(prefix_of(instruction.kind), "for ", define(id, 'i'), " in ", operand(0), "..", operand(1)));
        print(instruction.body, depth + 1);
        break;
      case Opcode::If:
        line(depth, cat("if ", operand(0)));
        print(instruction.body, depth + 1);
        if (!instruction.otherwise.empty()) line(depth, "else");
        print(instruction.otherwise, depth + 1);
        break;
      default:
        line(depth, cat(define(id, 't'), ": ", instruction.type, " = ", expression(instruction)));
    }
  }

  const LoopProgram* program_;
  std::vector<std::string> names_;
  int defined_ = 0;
  std::string text_;
};

}  // namespace

std::string to_string(const Type& type) {
  if (type.is_pointer) return cat(type.dtype, '*');
  return type.lanes == 1 ? cat(type.dtype) : cat(type.dtype, 'x', type.lanes);
}

std::string to_string(const LoopProgram& program) { return Printer(program).print(); }

}  // namespace spanlight::codegen
