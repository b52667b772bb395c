// Ops on quint8 tensors, which carry their scale and zero point with them.
//
// The heap holds such a tensor as plain uint8 codes, and its storage has the grid. An op that computes
// becomes dequantize, the float op and quantize, as PT2E would spell it, and `use_integers` does the rest.
// One that only moves or picks elements takes its usual converter, on the codes. Nothing else may read
// codes, so any other use throws NeedsQuantizedTensors, and the whole model keeps LibTorch's tensors.
#include <algorithm>

#include "importer/aten/grids.h"
#include "importer/aten/packed_layers.h"
#include "importer/interpreter/calls.h"

namespace spanlight {
namespace {

using aten::Term;

bool is_among(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::find(names, name) != names.end();
}

/// Whether each element of the op's result is one of its first operand's.
bool picks_elements(std::string_view name) {
  return is_among(name, {"alias",
                         "channel_shuffle",
                         "chunk",
                         "clone",
                         "contiguous",
                         "detach",
                         "expand",
                         "flatten",
                         "max_pool1d",
                         "max_pool2d",
                         "max_pool3d",
                         "narrow",
                         "permute",
                         "pixel_shuffle",
                         "reshape",
                         "select",
                         "slice",
                         "split",
                         "split_with_sizes",
                         "squeeze",
                         "t",
                         "transpose",
                         "unflatten",
                         "unsqueeze",
                         "upsample_nearest1d",
                         "upsample_nearest2d",
                         "upsample_nearest3d",
                         "view"});
}

class QuantizedCall {
 public:
  QuantizedCall(Interpreter& interpreter, const Invocation& call)
      : interpreter_(interpreter),
        heap_(interpreter.heap()),
        call_(call),
        op_(heap_, interpreter.builder(), call.arguments, call.wanted, interpreter.options().treat_as_eval) {}

  Attribute run() {
    const std::string target = functional_form(call_.node.target).value_or(call_.node.target);
    const std::string name = target.substr(target.rfind(':') + 1);
    decline_if(op_.has("out"), "it has an out argument");
    if (target.starts_with("quantized::")) return layer(name);
    decline_if(!target.starts_with("aten::"), "it has no converter");
    if (name == "quantize_per_tensor") {
      decline_if(aten::dtype_of(op_["dtype"]) != DType::QUInt8, "its codes are not quint8");
      return result(op_.self(), grid_in("scale", "zero_point"));
    }
    const Grid grid = grid_of(op_[0]);
    if (name == "dequantize") return heap_.add_tensor(reals(op_[0]).value());
    if (name == "int_repr") return heap_.add_tensor(op_.self().value());
    if (name == "q_scale") return grid.scale;
    if (name == "q_zero_point") return grid.zero_point;
    if (name == "relu") return clamped(grid, 0, aten::kInfinity);
    if (name == "relu6") return clamped(grid, 0, 6);
    if (name == "hardtanh") return clamped(grid, op_.number("min_val", -1), op_.number("max_val", 1));
    if (name == "sigmoid" || name == "hardsigmoid") {
      decline_if(target != call_.node.target, "it changes its operand's grid");
      return result(aten::op(name, {reals(op_[0])}), {.scale = 1.0 / 256});
    }
    if (name == "mean" || matches_glob("*avg_pool*d", name)) return averaged(grid);
    const bool is_idle_dropout = name.ends_with("dropout") && !op_.flag("train");
    decline_if(!picks_elements(name) && !is_idle_dropout, "it has no converter for quantized tensors");
    return with_grid(call_tensor_op(interpreter_, call_).at(0), grid);
  }

 private:
  Grid grid_of(const Attribute& tensor) const {
    const Grid* grid = heap_.grid(tensor);
    decline_if(grid == nullptr, "an operand's scale is known only at run time");
    return *grid;
  }

  /// A scripted model keeps these numbers in buffers.
  double number(aten::Key key) const {
    const std::optional<double> known = aten::uniform_number(op_.tensor(key));
    decline_if(!known, "its scale is known only at run time");
    return *known;
  }

  Grid grid_in(aten::Key scale, aten::Key zero_point) const {
    const double zero = number(zero_point);
    require(zero >= 0 && zero <= 255, "its zero point is ", zero);
    return {number(scale), static_cast<int64_t>(zero)};
  }

  Term reals(const Attribute& tensor) const { return dequantized(op_.tensor_of(tensor), grid_of(tensor)); }

  /// How many steps of its grid each element lies above zero.
  Term steps(const Attribute& tensor) const {
    return dequantized(op_.tensor_of(tensor), {.zero_point = grid_of(tensor).zero_point});
  }

  Attribute with_grid(const Attribute& value, const Grid& grid) {
    Attribute::List tensors;
    collect_tensors(heap_, value, tensors);
    for (const Attribute& tensor : tensors) heap_.set_grid(tensor, grid);
    return value;
  }

  Attribute result(const Term& values, const Grid& grid) {
    require(values.dtype() == DType::Float32, "it takes only float32");
    return with_grid(heap_.add_tensor(quantized(values, grid).value()), grid);
  }

  Attribute result_in_steps(const Term& values, const Grid& grid) {
    return with_grid(result(values, {.zero_point = grid.zero_point}), grid);
  }

  Attribute layer(std::string name) {
    if (name == "relu6") {
      decline_if(op_.flag("inplace"), "it writes its operand");
      return clamped(grid_of(op_[0]), 0, 6);
    }
    constexpr std::string_view kRelu = "_relu";
    const bool has_relu = name.ends_with(kRelu);
    if (has_relu) name.resize(name.size() - kRelu.size());
    if (name == "mul") return multiplied(has_relu);
    const Term values = layer_values(name);
    // The result's grid is the last two arguments.
    const int scale = name == "hardswish" ? 1 : 2;
    const bool has_grid = name != "cat" || (op_.has(scale) && op_.has(scale + 1));
    return result(has_relu ? aten::op("relu", {values}) : values,
                  has_grid ? grid_in(scale, scale + 1) : grid_of(op_[0].list().at(0)));
  }

  Term layer_values(const std::string& name) {
    if (name == "linear") return packed_linear(op_, reals(op_[0]));
    if (is_among(name, {"conv1d", "conv2d", "conv3d"})) return packed_convolution(op_, reals(op_[0]));
    if (name == "hardswish") return aten::op("hardswish", {reals(op_[0])});
    if (name == "add") return reals(op_[0]) + reals(op_[1]);
    decline_if(name != "cat", "it has no converter");
    std::vector<Term> parts;
    for (const Attribute& part : op_[0].list()) parts.push_back(reals(part));
    return concat(parts, op_.integer("dim"));
  }

  Attribute clamped(const Grid& grid, double low, double high) {
    const Term codes = quantized(clamp(reals(op_[0]), low, high), grid);
    if (!functional_form(call_.node.target)) return with_grid(heap_.add_tensor(codes.value()), grid);
    interpreter_.write(op_[0], codes.value());
    return op_[0];
  }

  /// PyTorch multiplies whole steps and scales once, which decides the many ties of a gate in 256ths.
  Attribute multiplied(bool has_relu) {
    const Grid grid = grid_in(2, 3);
    const auto scale_of = [](const Grid& each) { return static_cast<float>(each.scale); };
    const float factor = scale_of(grid_of(op_[0])) * scale_of(grid_of(op_[1])) * (1 / scale_of(grid));
    const Term product = steps(op_[0]) * steps(op_[1]) * factor;
    return result_in_steps(has_relu ? aten::op("relu", {product}) : product, grid);
  }

  /// PyTorch averages whole steps, so a mean that lies halfway between two does so exactly.
  Attribute averaged(const Grid& grid) {
    Invocation on_steps = call_;
    on_steps.arguments.set("self", heap_.add_tensor(steps(op_[0]).value()));
    const Term means = op_.tensor_of(call_tensor_op(interpreter_, on_steps).at(0));
    return result_in_steps(means, grid);
  }

  Interpreter& interpreter_;
  Heap& heap_;
  const Invocation& call_;
  aten::OpCall op_;
};

}  // namespace

std::optional<Attribute::List> call_quantized(Interpreter& interpreter, const Invocation& call) {
  if (!interpreter.holds_codes()) return std::nullopt;
  Heap& heap = interpreter.heap();
  Attribute::List operands;
  for (const NamedAttribute& argument : call.arguments) collect_tensors(heap, argument.value, operands);
  const auto has_grid = [&](const Attribute& operand) { return heap.grid(operand) != nullptr; };
  if (call.node.target != "aten::quantize_per_tensor" && std::ranges::none_of(operands, has_grid))
    return std::nullopt;
  try {
    heap.allow_reading_codes(true);
    const Attribute result = QuantizedCall(interpreter, call).run();
    heap.allow_reading_codes(false);
    return Attribute::List{result};
  } catch (const PastLimit&) {
    throw;
  } catch (const Error& reason) {
    throw NeedsQuantizedTensors{reason.what(), call.node.span};
  }
}

}  // namespace spanlight
