#include "core/ops/composite.h"

#include <limits>

#include "core/ops/attention_forms.h"
#include "core/ops/causal_mask.h"
#include "core/ops/families.h"

namespace spanlight {
namespace {

constexpr double kMaskedScore = -std::numeric_limits<double>::infinity();

TensorType batch_norm_type(const Signature& use) {
  require_operands(use, 5, 5);
  const TensorType& x = use.operands[0];
  require(x.rank() >= 2 && is_float(x.dtype), "its input is ", x, ", not floats of [N,C,...]");
  for (size_t index = 1; index < use.operands.size(); ++index) {
    const TensorType& statistic = use.operands[index];
    require(statistic.shape == Shape{x.shape[1]} && is_float(statistic.dtype), statistic,
            " is not one float for each channel of ", x.shape);
  }
  return x.plain();
}

Value decompose_batch_norm(Builder& builder, const std::vector<Value>& operands,
                           const Attributes& attributes) {
  const auto [scale, shift] = batch_norm_affine(builder, operands, attributes);
  const TensorType& type = builder.type(operands[0]);
  Shape per_channel(type.rank() - 1, 1);
  per_channel[0] = type.shape[1];
  const Value x = builder.cast(operands[0], compute_type(type.dtype));
  const Value scaled = builder.op("mul", {x, builder.reshape(scale, per_channel)});
  return builder.cast(builder.op("add", {scaled, builder.reshape(shift, per_channel)}), type.dtype);
}

TensorType attention_type(const Signature& use) {
  require_operands(use, 3, 5);
  const DType dtype = use.operands[0].dtype;
  require(is_float(dtype), "it is not defined on ", dtype);
  Shape shape;
  for (size_t index = 0; index < 3; ++index) {
    const Shape& operand = use.operands[index].shape;
    require(use.operands[index].dtype == dtype, "its operands mix ", dtype, " and ",
            use.operands[index].dtype);
    require(operand.size() >= 2, operand, " has too few axes");
    shape = broadcast_shapes(shape, {operand.begin(), operand.end() - 2});
  }
  const Shape& query = use.operands[0].shape;
  const Shape& key = use.operands[1].shape;
  const Shape& value = use.operands[2].shape;
  require(query.back() == key.back() && key.end()[-2] == value.end()[-2], "query ", query, ", key ", key,
          " and value ", value, " do not fit");
  shape.insert(shape.end(), {query.end()[-2], key.end()[-2]});
  for (size_t index = 3; index < use.operands.size(); ++index) {
    require(broadcast_shapes(shape, use.operands[index].shape) == shape, "its mask does not fit scores of ",
            shape);
  }
  shape.back() = value.back();
  return {dtype, shape, {}};
}

int64_t attention_flops(const Signature& use, const TensorType& result) {
  const Shape& key = use.operands[1].shape;
  const int64_t rows = element_count({result.shape.begin(), result.shape.end() - 1});
  return 2 * rows * key.end()[-2] * (key.back() + result.shape.back());
}

/// Products of bfloat16 are exact in float32, so narrow operands lose nothing where no scale comes first.
bool scores_suit_bfloat16(const TensorType& query, const Attributes& attributes) {
  return query.dtype == DType::BFloat16 && query.shape.end()[-2] > kFewQueries &&
         query.shape.back() % 2 == 0 && attributes.find("query_scale") == nullptr &&
         attributes.find("key_scale") == nullptr;
}

Value decompose_attention(Builder& builder, const std::vector<Value>& operands,
                          const Attributes& attributes) {
  const DType dtype = builder.dtype(operands[0]);
  const DType wide = compute_type(dtype);
  const auto operand = [&](size_t index) { return builder.cast(operands[index], wide); };
  Axes swapped = builder.type(operands[1]).plain().order();
  std::swap(swapped.end()[-1], swapped.end()[-2]);
  const auto scaled = [&](Value value, AttributeName name) {
    const Attribute* scale = attributes.find(name);
    return scale && scale->number() != 1 ? builder.op("mul", {value, builder.literal(*scale, wide)}) : value;
  };

  Value scores =
      scores_suit_bfloat16(builder.type(operands[0]), attributes)
          ? builder.op("matmul", {operands[0], builder.transpose(operands[1], swapped)}, {{"wide", true}})
          : builder.op("matmul", {scaled(operand(0), "query_scale"),
                                  scaled(builder.transpose(operand(1), swapped), "key_scale")});
  scores = scaled(scores, "scale");
  for (size_t mask = 3; mask < operands.size(); ++mask) {
    scores = builder.dtype(operands[mask]) == DType::Bool
                 ? builder.op("where", {operands[mask], scores, builder.literal(kMaskedScore, wide)})
                 : builder.op("add", {scores, operand(mask)});
  }
  if (attributes.find("causal") != nullptr) {
    const Shape& shape = builder.shape(scores);
    scores = builder.op("where", {causal_mask(builder, shape.end()[-2], shape.back()), scores,
                                  builder.literal(kMaskedScore, wide)});
  }
  const Attribute* safe = attributes.find("safe");
  const Value weights =
      builder.op("softmax", {scores},
                 {{"axes", Axes{builder.type(scores).rank() - 1}}, {"safe", !safe || safe->flag()}});
  return builder.cast(builder.op("matmul", {weights, operand(2)}), dtype);
}

}  // namespace

ChannelAffine batch_norm_affine(Builder& builder, const std::vector<Value>& operands,
                                const Attributes& attributes) {
  const DType wide = compute_type(builder.dtype(operands[0]));
  const auto operand = [&](size_t index) { return builder.cast(operands[index], wide); };
  const Value spread = builder.op("add", {operand(4), builder.literal(attributes["epsilon"], wide)});
  const Value scale = builder.op("mul", {operand(1), builder.op("rsqrt", {spread})});
  return {scale, builder.op("sub", {operand(2), builder.op("mul", {operand(3), scale})})};
}

std::vector<OpDefinition> composite_ops() {
  return {
      {.name = "batch_norm",
       .op_class = OpClass::Composite,
       .summary = "(x, weight, bias, mean, variance, epsilon) As in eval mode, with channels on axis 1.",
       .type_rule = batch_norm_type,
       .flops = [](const Signature&, const TensorType& result) { return 2 * result.elements(); },
       .decompose = decompose_batch_norm},
      {.name = "attention",
       .op_class = OpClass::Composite,
       .summary =
           "(query, key, value, masks..., scale, query_scale?, key_scale?, safe?, causal?) `scale` comes "
           "after the "
           "product, and the other two before. A mask of numbers is added to the scores, and one of bools "
           "replaces them by -inf where it is false. `safe` is as in softmax, and holds by default. "
           "`causal` is one more mask of bools, which hides the keys after each query.",
       .type_rule = attention_type,
       .flops = attention_flops,
       .decompose = decompose_attention},
  };
}

}  // namespace spanlight
