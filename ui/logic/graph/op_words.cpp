#include "ui/logic/graph/op_words.h"

#include <algorithm>

#include "core/ops/window.h"
#include "core/support/text.h"
#include "ui/logic/precisions.h"
#include "ui/logic/wording.h"

namespace spanlight::ui {
namespace {

/// A few digits of a number.
std::string brief_number(const Attribute& value) {
  constexpr size_t kLongestNumber = 7;
  std::string text = to_string(value);
  const size_t exponent = std::min(text.find('e'), text.size());
  if (exponent <= kLongestNumber || text.find('.') >= kLongestNumber - 1) return text;
  return cat(text.substr(0, kLongestNumber), "…", text.substr(exponent));
}

std::optional<std::string> quantization_note(const Node& node) {
  for (const auto& [scale_name, zero_name] : {std::pair{"scale", "zero_point"},
                                              {"output_scale", "output_zero_point"},
                                              {"Y_scale_i", "Y_zero_point_i"}}) {
    const Attribute* scale = node.attributes.find(scale_name);
    const Attribute* zero = node.attributes.find(zero_name);
    if (scale != nullptr && zero != nullptr && scale->is_number() && zero->is_number()) {
      return cat("scale ", brief_number(*scale), ", zero ", *zero);
    }
  }
  return std::nullopt;
}

/// The word for a constant that gives the grid of a quantized value; empty for any other.
std::string_view grid_role(const Node& constant, const Node& reader) {
  const bool is_product = reader.is("packed_matmul");
  if (!is_product && !reader.is("quantize") && !reader.is("dequantize")) return {};
  const auto is_operand = [&](size_t position) {
    return position < reader.inputs.size() && reader.inputs[position].node == constant.id;
  };
  const size_t scale = is_product ? 2 : 1;
  if (is_operand(scale)) return "scale";
  return is_operand(scale + 1) ? "zero" : "";
}

}  // namespace

std::string constant_text(const Node& constant, const Node& reader, const ConstantNames& names) {
  const Attribute* value = constant.uniform_value();
  const std::string shape = shape_text(constant.type(), constant.results.front().labels);
  if (const std::string_view role = grid_role(constant, reader); !role.empty())
    return cat(role, ' ', value != nullptr ? brief_number(*value) : shape);
  if (value != nullptr) return brief_number(*value);
  // A folded constant is named after its largest weight, which for a bias may be the norm's.
  if (reader.is("conv2d") && has_bias(reader) && reader.inputs[2].node == constant.id) return "bias " + shape;
  return cat(names.of(constant), ' ', shape);
}

std::string op_note(const StageIndex::Entry& entry) {
  const Node& node = *entry.node;
  if (node.is("device_copy") && node.type().is_static()) {
    return quantity_text(static_cast<double>(node.type().bytes()), "B");
  }
  if (std::string conversion = conversion_text(entry); !conversion.empty()) return conversion;
  if (node.is("opaque")) return quantization_note(node).value_or("opaque");
  if (node.offload && entry.group != nullptr && entry.group->nodes.front() == node.id)
    return node.offload->pattern;
  const Attribute* stride = node.attributes.find("stride");
  if (stride == nullptr || stride->get_if<Attribute::List>() == nullptr) return {};
  const std::vector<int64_t> steps = stride->integers();
  if (std::ranges::all_of(steps, [](int64_t step) { return step == 1; })) return {};
  return "stride " + shape_text({.shape = steps});
}

}  // namespace spanlight::ui
