#include "codegen/offload/dnnl/primitive.h"

#include <algorithm>
#include <array>
#include <limits>

#include "core/ops/window.h"
#include "core/support/error.h"

namespace spanlight::onednn {
namespace {

using dnnl::algorithm;
using Description = dnnl::memory::desc;

constexpr float kInfinity = std::numeric_limits<float>::infinity();

dnnl::memory::data_type data_type(DType dtype) {
  using Type = dnnl::memory::data_type;
  switch (dtype) {
    case DType::Float32:
      return Type::f32;
    case DType::BFloat16:
      return Type::bf16;
    case DType::Int32:
      return Type::s32;
    case DType::Int8:
      return Type::s8;
    case DType::UInt8:
      return Type::u8;
    default:
      fail("oneDNN is given no ", torch_name(dtype));
  }
}

Description strided(const TensorType& type) { return {type.shape, data_type(type.dtype), type.strides()}; }
Description row_major(DType dtype, const Shape& shape) { return strided({dtype, shape, {}}); }
Description as_it_likes(const Description& held) {
  return {held.get_dims(), held.get_data_type(), dnnl::memory::format_tag::any};
}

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
    std::array<WindowAxis, 2> window = window_of({operands, node.attributes});
    const Description source = add_image(node, window);
    const auto [height, width] = window;
    const int64_t channels = node.type().shape[1];
    const bool adds_bias = operands.size() == 2 && is_followed_by_bias(channels);
    Description bias;
    if (operands.size() > 2 || adds_bias) {
      const Value value = adds_bias ? addend(1) : node.inputs[2];
      bias = row_major(body_->type(value).dtype, {channels});
      add(DNNL_ARG_BIAS, value, bias, bias);
    }
    const Description result = strided({node.type().dtype, node.type().shape, layout_});
    const Description filters = grouped(operands[1], node.attributes["groups"].integer());
    // oneDNN counts the gaps between taps, so its dilation is one less.
    const dnnl::convolution_forward::primitive_desc description(
        *engine_, dnnl::prop_kind::forward_inference, algorithm::convolution_direct, source,
        as_it_likes(filters), bias, result, {height.stride, width.stride},
        {height.dilation - 1, width.dilation - 1}, {height.before, width.before}, {height.after, width.after},
        post_ops_from(adds_bias ? 2 : 1, result));
    add(DNNL_ARG_WEIGHTS, node.inputs[1], filters, description.weights_desc());
    primitive_.description = description;
  }

  /// Takes the padding out of `window` where the image brings its own.
  Description add_image(const Node& convolution, std::array<WindowAxis, 2>& window) {
    Description image = add_in_layout(DNNL_ARG_SRC, convolution.inputs[0], layout_);
    const TensorType& type = body_->type(convolution.inputs[0]);
    auto& [height, width] = window;
    const Shape shape{type.shape[0], type.shape[1], height.before + height.input + height.after,
                      width.before + width.input + width.after};
    const Attribute* fill = convolution.attributes.find("padding_value");
    if (!fill || shape == type.shape) return image;
    Argument& argument = primitive_.arguments.back();
    argument.needed = strided({type.dtype, shape, layout_});
    argument.frame = {argument.needed.submemory_desc(type.shape, {0, 0, height.before, width.before}),
                      static_cast<std::byte>(fill->integer())};
    height.before = height.after = width.before = width.after = 0;
    return argument.needed;
  }

  bool is_followed_by_bias(int64_t length) const {
    return chain_.size() > 1 && chain_[1]->is("add") && body_->type(addend(1)).elements() == length;
  }

  /// The groups are an axis of their own.
  static Description grouped(const TensorType& filters, int64_t groups) {
    if (groups == 1) return strided(filters);
    Shape shape = filters.shape;
    std::vector<int64_t> strides = filters.strides();
    shape[0] /= groups;
    strides.insert(strides.begin(), strides[0] * shape[0]);
    shape.insert(shape.begin(), groups);
    return {shape, data_type(filters.dtype), strides};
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
    const bool has_bias = is_followed_by_bias(columns);
    if (has_bias) add_in_layout(DNNL_ARG_BIAS, addend(1), {});

    const size_t rank = result.size();
    const Description held(with_rank(right.shape, rank), data_type(right.dtype),
                           with_rank(right.strides(), rank, right.elements()));
    const Description sums = row_major(node.type().dtype, result);
    const dnnl::matmul::primitive_desc description(
        *engine_, row_major(body_->type(node.inputs[0]).dtype, left),
        weights_for(held, right.dtype, is_constant(node.inputs[1])),
        has_bias ? row_major(DType::Float32, with_rank({columns}, rank)) : Description(), sums,
        post_ops_from(has_bias ? 2 : 1, sums));
    add(DNNL_ARG_WEIGHTS, node.inputs[1], held, description.weights_desc());
    primitive_.description = description;
  }

  /// What changes from run to run is not worth packing, and a transposed matrix is read as it lies.
  static Description weights_for(const Description& held, DType dtype, bool is_constant) {
    if (is_constant) return as_it_likes(held);
    TensorType transposed{dtype, held.get_dims(), {}};
    transposed.layout.order = transposed.order();
    std::swap(transposed.layout.order.end()[-1], transposed.layout.order.end()[-2]);
    return held == strided(transposed) ? held : row_major(dtype, held.get_dims());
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
