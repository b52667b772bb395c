#include "codegen/loops/program.h"

#include <algorithm>

namespace spanlight::codegen {
namespace {

/// Goes backwards, so that every use is seen before the value it uses.
void keep_needed(LoopProgram& program, Block& block, std::vector<bool>& needed) {
  for (size_t place = block.size(); place-- > 0;) {
    const InstructionId id = block[place];
    Instruction& instruction = program.instructions[id];
    if (has_effect(instruction.opcode)) needed[id] = true;
    if (!needed[id]) continue;
    keep_needed(program, instruction.body, needed);
    keep_needed(program, instruction.otherwise, needed);
    for (const InstructionId operand : instruction.operands) needed[operand] = true;
  }
  std::erase_if(block, [&](InstructionId id) { return !needed[id]; });
}

double cost_of(const LoopProgram& program, const Instruction& instruction) {
  constexpr double kLoopOverhead = 2;
  constexpr double kCall = 30;
  constexpr double kDivisionByConstant = 4;
  const auto lanes = static_cast<double>(instruction.type.lanes);
  switch (instruction.opcode) {
    case Opcode::Constant:
    case Opcode::Buffer:
    case Opcode::Lanes:
    case Opcode::Variable:
    case Opcode::Read:
    case Opcode::Write:
      return 0;
    case Opcode::Loop:
      return static_cast<double>(instruction.integer) *
             (kLoopOverhead + estimate_cost(program, instruction.body));
    case Opcode::If:
      return 1 +
             ((estimate_cost(program, instruction.body) + estimate_cost(program, instruction.otherwise)) / 2);
    case Opcode::Call:
      return kCall * lanes;
    case Opcode::Quotient:
    case Opcode::Modulo:
      return kDivisionByConstant * std::max(1.0, instruction.type.dtype == DType::Int64 ? lanes : lanes / 4);
    case Opcode::Load:
    case Opcode::Store: {
      const auto addresses = static_cast<double>(program[instruction.operands[1]].type.lanes);
      return addresses * (instruction.opcode == Opcode::Store ? 3 : 2);
    }
    default:
      return 1;
  }
}

}  // namespace

void record_schedule(const LoopProgram& program, KernelPlan& plan) {
  plan.choices = program.choices;
  plan.instructions = program.micro_kernel ? to_string(*program.micro_kernel) : "";
}

bool has_effect(Opcode opcode) {
  using enum Opcode;
  return opcode == Store || opcode == Prefetch || opcode == Pin || opcode == Write || opcode == Loop ||
         opcode == If || opcode == Barrier || opcode == Tile || opcode == StartCopy || opcode == EndCopies ||
         opcode == AwaitCopies;
}

std::vector<size_t> buffers_used(const LoopProgram& program, const Phase& phase) {
  std::vector<size_t> buffers;
  // An address has no operands, so it stands outside every loop and branch.
  for (const InstructionId id : phase.body) {
    if (program[id].opcode == Opcode::Buffer) buffers.push_back(static_cast<size_t>(program[id].integer));
  }
  std::sort(buffers.begin(), buffers.end());
  return buffers;
}

std::vector<size_t> parameters_of(const LoopProgram& program, const Phase& phase) {
  std::vector<size_t> buffers = buffers_used(program, phase);
  std::erase_if(buffers, [&](size_t buffer) { return program.buffers[buffer].space == AddressSpace::Local; });
  return buffers;
}

void remove_unused(LoopProgram& program) {
  std::vector<bool> needed(program.instructions.size());
  for (Phase& phase : program.phases) keep_needed(program, phase.body, needed);
}

double estimate_cost(const LoopProgram& program, const Block& block) {
  double cost = 0;
  for (const InstructionId id : block) cost += cost_of(program, program[id]);
  return cost;
}

double estimate_cost(const LoopProgram& program) {
  double cost = 0;
  for (const Phase& phase : program.phases) cost += estimate_cost(program, phase.body);
  return cost;
}

}  // namespace spanlight::codegen
