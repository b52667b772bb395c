#include "core/ops/op.h"

#include <algorithm>
#include <array>
#include <unordered_map>

#include "core/ops/cost.h"
#include "core/ops/families.h"

namespace spanlight {

std::string to_string(OpClass op_class) {
  static constexpr std::array kNames{"source",  "elementwise", "movement",    "reduce", "scan",
                                     "scatter", "sort",        "contraction", "window", "composite",
                                     "copy",    "control",     "opaque"};
  return kNames.at(static_cast<size_t>(op_class));
}

const std::vector<OpDefinition>& all_ops() {
  static const std::vector<OpDefinition> table = [] {
    std::vector<OpDefinition> ops;
    for (auto* family : {structural_ops, elementwise_ops, quantization_ops, movement_ops, reduce_ops,
                         contraction_ops, window_ops, composite_ops}) {
      for (OpDefinition& op : family()) ops.push_back(std::move(op));
    }
    for (const std::string_view name : kOpNames) {
      require(std::ranges::find(ops, name, &OpDefinition::name) != ops.end(), "core/ir/names.h lists '", name,
              "', which is no op");
    }
    return ops;
  }();
  return table;
}

const OpDefinition& find_op(std::string_view name) {
  static const auto by_name = [] {
    std::unordered_map<std::string_view, const OpDefinition*> index;
    for (const OpDefinition& op : all_ops()) index.emplace(op.name, &op);
    return index;
  }();
  const auto found = by_name.find(name);
  require(found != by_name.end(), "The IR has no op called '", name, "'");
  return *found->second;
}

TensorType result_type(const OpDefinition& op, const Signature& use) {
  const auto require_native = [&](const TensorType& type) {
    require(op.op_class == OpClass::Copy || (type.is_static() && is_native(type.dtype)),
            "it is not defined on ", type);
  };
  try {
    require(op.type_rule != nullptr, "its results must be declared");
    for (const TensorType& operand : use.operands) require_native(operand);
    TensorType result = op.type_rule(use);
    require_native(result);
    return result;
  } catch (const Error& error) {
    fail(op.name, ": ", error.what());
  }
}

int64_t flops(const Graph& graph, const Node& node) {
  if (node.op->op_class == OpClass::Opaque) {
    const Attribute* replaced = node.attributes.find(kReplacedFlops);
    return replaced != nullptr && replaced->get_if<int64_t>() != nullptr ? replaced->integer() : 0;
  }
  if (!node.op->flops) return 0;
  return node.op->flops({graph.types(node.inputs), node.attributes}, node.type());
}

Formula formula_of(const Graph& graph, const Node& node) {
  return node.op->formula({graph.types(node.inputs), node.attributes});
}

RowProgram row_program_of(const Graph& graph, const Node& node) {
  return node.op->row_program({graph.types(node.inputs), node.attributes});
}

void require_operands(const Signature& use, size_t least, size_t most) {
  const size_t count = use.operands.size();
  require(least <= count && count <= most, "it cannot take ", count, " operands");
}

DType common_dtype(const Signature& use, size_t first) {
  const DType dtype = use.operands.at(first).dtype;
  for (size_t index = first; index < use.operands.size(); ++index) {
    require(use.operands[index].dtype == dtype, "its operands mix ", dtype, " and ",
            use.operands[index].dtype);
  }
  return dtype;
}

int64_t axis_of(const Signature& use, int64_t rank) {
  const int64_t axis = use.attributes["axis"].integer();
  require(0 <= axis && axis < rank, "axis ", axis, " is outside a rank of ", rank);
  return axis;
}

std::vector<int64_t> integers_of(const Signature& use, AttributeName name, int64_t count) {
  std::vector<int64_t> values = use.attributes[name].integers();
  require(std::ssize(values) == count, "'", name, "' needs ", count, " numbers, not ", values);
  return values;
}

Formula operand_of(const Signature& use, int index) {
  return Formula::operand(index, compute_type(use.operands.at(index).dtype));
}

int64_t one_per_element(const Signature& /*use*/, const TensorType& result) { return result.elements(); }

}  // namespace spanlight
