#include "codegen/offload/dnnl/primitive.h"

#include <algorithm>
#include <limits>

#include "core/ops/window.h"
#include "core/support/error.h"

namespace spanlight::onednn {
namespace {

using dnnl::algorithm;
using Description = dnnl::memory::desc;

constexpr auto kFloat = dnnl::memory::data_type::f32;
constexpr float kInfinity = std::numeric_limits<float>::infinity();

Description strided(const TensorType& type) { return {type.shape, kFloat, type.strides()}; }
Description row_major(const Shape& shape) { return strided({DType::Float32, shape, {}}); }
Description as_it_likes(const Shape& shape) { return {shape, kFloat, dnnl::memory::format_tag::any}; }

/// With axes of length 1 added or dropped in front.
std::vector<int64_t> with_rank(std::vector<int64_t> values, size_t rank, int64_t filler = 1) {
  values.insert(values.begin(), rank, filler);
  return {values.end() - static_cast<ptrdiff_t>(rank), values.end()};
}

float number_or(const Node& node, AttributeName name, float fallback) {
  const Attribute* value = node.attributes.find(name);
  return value ? static_cast<float>(value->number()) : fallback;
}

class Describer {
 public:
  Describer(const Graph& body, const dnnl::engine& engine) : body_(&body), engine_(&engine) {
    for (const NodePtr& node : body.nodes()) {
      if (!node->is("input")) chain_.push_back(node.get());
    }
  }

  Primitive run() {
    const Node& anchor = *chain_.front();
    if (anchor.is("conv2d")) {
      describe_convolution(anchor);
    } else {
      describe_product(anchor);
    }
    add_in_layout(DNNL_ARG_DST, chain_.back()->value(), layout_);
    return std::move(primitive_);
  }

 private:
  void describe_convolution(const Node& node) {
    layout_ = {.order = {0, 2, 3, 1}};
    const std::vector<TensorType> operands = body_->types(node.inputs);
    const auto [height, width] = window_of({operands, node.attributes});
    const Description source = add_in_layout(DNNL_ARG_SRC, node.inputs[0], layout_);
    const Description bias =
        operands.size() > 2 ? add_in_layout(DNNL_ARG_BIAS, node.inputs[2], {}) : Description();
    const Description result = strided({DType::Float32, node.type().shape, layout_});
    const Description filters = grouped(operands[1], node.attributes["groups"].integer());
    // oneDNN counts the gaps between taps, so its dilation is one less.
    const dnnl::convolution_forward::primitive_desc description(
        *engine_, dnnl::prop_kind::forward_inference, algorithm::convolution_direct, source,
        as_it_likes(filters.get_dims()), bias, result, {height.stride, width.stride},
        {height.dilation - 1, width.dilation - 1}, {height.before, width.before}, {height.after, width.after},
        post_ops_from(1, result));
    add(DNNL_ARG_WEIGHTS, node.inputs[1], filters, description.weights_desc());
    primitive_.description = description;
  }

  /// The groups are an axis of their own.
  static Description grouped(const TensorType& filters, int64_t groups) {
    if (groups == 1) return strided(filters);
    Shape shape = filters.shape;
    std::vector<int64_t> strides = filters.strides();
    shape[0] /= groups;
    strides.insert(strides.begin(), strides[0] * shape[0]);
    shape.insert(shape.begin(), groups);
    return {shape, kFloat, strides};
  }

  void describe_product(const Node& node) {
    const TensorType& right = body_->type(node.inputs[1]);
    const int64_t depth = right.shape.end()[-2];
    const int64_t columns = right.shape.back();
    Shape left = with_rank(body_->type(node.inputs[0]).shape, node.type().shape.size());
    Shape result = node.type().shape;
    // Matrices that share one right operand are one tall matrix, for which oneDNN has its best kernels.
    if (right.elements() == depth * columns) {
      result = {element_count(result) / columns, columns};
      left = {result[0], depth};
    }
    add_in_layout(DNNL_ARG_SRC, node.inputs[0], {});
    const bool has_bias =
        chain_.size() > 1 && chain_[1]->is("add") && body_->type(addend(1)).elements() == columns;
    if (has_bias) add_in_layout(DNNL_ARG_BIAS, addend(1), {});

    const size_t rank = result.size();
    const Description held(with_rank(right.shape, rank), kFloat,
                           with_rank(right.strides(), rank, right.elements()));
    const dnnl::matmul::primitive_desc description(
        *engine_, row_major(left), weights_for(held, is_constant(node.inputs[1])),
        has_bias ? row_major(with_rank({columns}, rank)) : Description(), row_major(result),
        post_ops_from(has_bias ? 2 : 1, row_major(result)));
    add(DNNL_ARG_WEIGHTS, node.inputs[1], held, description.weights_desc());
    primitive_.description = description;
  }

  /// What changes from run to run is not worth packing, and a transposed matrix is read as it lies.
  static Description weights_for(const Description& held, bool is_constant) {
    if (is_constant) return as_it_likes(held.get_dims());
    TensorType transposed{DType::Float32, held.get_dims(), {}};
    transposed.layout.order = transposed.order();
    std::swap(transposed.layout.order.end()[-1], transposed.layout.order.end()[-2]);
    return held == strided(transposed) ? held : row_major(held.get_dims());
  }

  dnnl::primitive_attr post_ops_from(size_t first, const Description& result) {
    dnnl::post_ops ops;
    for (size_t position = first; position < chain_.size(); ++position) {
      if (chain_[position]->is("add")) {
        add_in_layout(DNNL_ARG_ATTR_MULTIPLE_POST_OP(ops.len()) | DNNL_ARG_SRC_1, addend(position), layout_);
        ops.append_binary(algorithm::binary_add, result);
      } else {
        add_activation(*chain_[position], ops);
      }
    }
    dnnl::primitive_attr attributes;
    attributes.set_post_ops(ops);
    // The environment could otherwise allow products in bfloat16.
    attributes.set_fpmath_mode(dnnl::fpmath_mode::strict);
    return attributes;
  }

  void add_activation(const Node& node, dnnl::post_ops& ops) {
    if (node.is("relu")) {
      primitive_.clamp = {0, kInfinity};
    } else if (node.is("clamp")) {
      primitive_.clamp = {number_or(node, "min", -kInfinity), number_or(node, "max", kInfinity)};
    } else if (node.is("leaky_relu")) {
      ops.append_eltwise(algorithm::eltwise_relu, number_or(node, "slope", 0), 0);
    } else if (node.is("gelu")) {
      ops.append_eltwise(algorithm::eltwise_gelu_tanh, 0, 0);
    } else if (node.is("silu")) {
      ops.append_eltwise(algorithm::eltwise_swish, 1, 0);
    } else if (node.is("hardswish")) {
      ops.append_eltwise(algorithm::eltwise_hardswish, 1.0F / 6, 0.5F);
    } else if (node.is("sigmoid")) {
      ops.append_eltwise(algorithm::eltwise_logistic, 0, 0);
    } else if (node.is("tanh")) {
      ops.append_eltwise(algorithm::eltwise_tanh, 0, 0);
    } else {
      fail("oneDNN has no post-op for ", node.op_name());
    }
  }

  /// What the `add` at that place in the chain adds.
  Value addend(size_t position) const {
    const std::vector<Value>& operands = chain_[position]->inputs;
    return operands[operands[0] == chain_[position - 1]->value() ? 1 : 0];
  }

  bool is_constant(Value value) const {
    return body_->producer(value).attributes.find("constant") != nullptr;
  }

  Description add_in_layout(int key, Value value, const Layout& layout) {
    const TensorType& type = body_->type(value);
    const TensorType wanted{type.dtype, type.shape, layout};
    add(key, value, strided(same_arrangement(type, wanted) ? wanted : type), strided(wanted));
    return primitive_.arguments.back().needed;
  }

  /// The one buffer that is no input is the result.
  void add(int key, Value value, const Description& held, const Description& needed) {
    const std::vector<NodeId>& inputs = body_->inputs();
    const auto buffer =
        static_cast<size_t>(std::find(inputs.begin(), inputs.end(), value.node) - inputs.begin());
    primitive_.arguments.push_back({key, buffer, held, needed, is_constant(value)});
  }

  const Graph* body_;
  const dnnl::engine* engine_;
  /// The anchor, and then its bias, sum and activation.
  std::vector<const Node*> chain_;
  /// Of the primitive's result.
  Layout layout_;
  Primitive primitive_;
};

}  // namespace

Primitive describe(const Graph& body, const dnnl::engine& engine) { return Describer(body, engine).run(); }

}  // namespace spanlight::onednn
