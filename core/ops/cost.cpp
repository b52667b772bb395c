#include "core/ops/cost.h"

#include <algorithm>
#include <unordered_set>

#include "core/ops/gather_matmul.h"
#include "core/ops/op.h"
#include "core/ops/winograd.h"

namespace spanlight {
namespace {

constexpr double kCostOfInstruction = 2;
/// A typical processor computes this many FLOPs while it reads a byte from main memory.
constexpr double kCostOfWeightByte = 4;

/// About how many vector instructions the generated code has for it.
double instructions_of(Primitive primitive) {
  using enum Primitive;
  switch (primitive) {
    case Constant:
    case Operand:
    case Reduced:
    case Position:
      return 0;
    case Divide:
    case Sqrt:
      return 6;
    case Exp:
      return 18;
    case Log:
    case Erf:
    case Tanh:
    case Remainder:
      return 25;
    // These call the math library for one element at a time.
    case Power:
    case Library:
      return 200;
    default:
      return 1;
  }
}

/// Counts the instructions of formulas, and a term that they share once.
class InstructionCounter {
 public:
  double count(const Formula& formula) {
    if (!seen_.insert(&*formula).second) return 0;
    double instructions = instructions_of(formula->primitive);
    for (const Formula& argument : formula->arguments) instructions += count(argument);
    return instructions;
  }

 private:
  std::unordered_set<const Formula::Term*> seen_;
};

/// Whether it is the same for a whole row, and so is computed once for it.
bool is_uniform(const Formula& formula) {
  const bool varies = formula->primitive == Primitive::Operand || formula->primitive == Primitive::Position;
  return !varies && std::ranges::all_of(formula->arguments, is_uniform);
}

/// Has the counter pass over the parts of a formula that are computed once a row.
void skip_uniform_terms(const Formula& formula, InstructionCounter& counter) {
  if (is_uniform(formula)) {
    counter.count(formula);
    return;
  }
  for (const Formula& argument : formula->arguments) skip_uniform_terms(argument, counter);
}

double instructions_per_element(const RowProgram& program) {
  InstructionCounter counter;
  const auto count = [&](const Formula& formula) {
    skip_uniform_terms(formula, counter);
    return counter.count(formula);
  };
  double instructions = 0;
  for (const Reduction& reduction : program.reductions) instructions += 1 + count(reduction.term);
  return instructions + count(program.result);
}

double elements_of(const TensorType& type) {
  return type.is_static() ? static_cast<double>(type.elements()) : 0;
}

/// How many products one lane of an instruction takes, where the processor has instructions for that.
double products_per_lane(DType left) {
  if (left == DType::BFloat16) return 2;
  return left == DType::Int8 || left == DType::UInt8 ? 4 : 1;
}

double weight_bytes(const Graph& graph, const Node& node) {
  double bytes = 0;
  for (const Value input : node.inputs) {
    if (!graph.producer(input).is("constant")) continue;
    const int64_t whole = graph.type(input).bytes();
    const bool is_picked_from = node.is(kGatherMatmul) && input == node.inputs[1];
    bytes += static_cast<double>(is_picked_from ? picked_share(graph, node, whole) : whole);
  }
  return bytes;
}

}  // namespace

double arithmetic_cost(const Graph& graph, const Node& node) {
  if (node.results.empty() || node.is("reshape") || node.is("broadcast")) return 0;
  const double results = elements_of(node.type());
  if (node.op->formula) {
    const double instructions = InstructionCounter().count(formula_of(graph, node));
    return kCostOfInstruction * results * std::max(instructions, 1.0);
  }
  if (node.op->row_program) {
    return kCostOfInstruction * elements_of(graph.type(node.inputs[0])) *
           instructions_per_element(row_program_of(graph, node));
  }
  const auto counted = static_cast<double>(performed_flops(graph, node));
  if (node.op->op_class == OpClass::Contraction)
    return counted / products_per_lane(graph.type(node.inputs[0]).dtype);
  return std::max(counted, kCostOfInstruction * results);
}

double estimated_cost(const Graph& graph, const Node& node) {
  const bool is_product = node.op->op_class == OpClass::Contraction;
  const double reading = is_product ? kCostOfWeightByte * weight_bytes(graph, node) : 0;
  return std::max({arithmetic_cost(graph, node), reading, 1.0});
}

}  // namespace spanlight
