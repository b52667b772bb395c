// Scaled dot-product attention, and the fused transformer layers that eval mode takes.
#include <array>
#include <cmath>

#include "importer/aten/converter.h"
#include "importer/aten/layers.h"

namespace spanlight::aten {
namespace {

/// A causal mask up to this size is one constant for all layers.
constexpr int64_t kLargestStoredMask = int64_t{256} * 256;

/// What to add to the scores so that only the visible ones count. A hidden NaN stays NaN.
Term hiding(const Term& is_visible, DType dtype) {
  return where(is_visible, fill(is_visible.builder(), 0, dtype), -kInfinity);
}

double default_scale(int64_t width) { return 1 / std::sqrt(static_cast<double>(width)); }

/// PyTorch's two ways to attend on the CPU, which differ at the extremes.
enum class Kernel : uint8_t {
  Flash,  ///< Scales the scores, and overwrites those that `is_causal` hides.
  Math,   ///< Scales query and key by the scale's root, and adds -inf to the hidden scores.
};

/// The one that `scaled_dot_product_attention` takes.
Kernel kernel_for(OpCall& call) {
  const Shape query = call.tensor("query").shape();
  if (query.size() != 4) return Kernel::Math;
  for (const char* name : {"query", "key", "value"}) {
    const Geometry& operand = call.geometry(name);
    const Shape& shape = operand.shape;
    if (shape.size() != 4) return Kernel::Math;
    const bool has_all_heads = shape[1] == query[1] || call.flag("enable_gqa");
    const bool has_dense_rows = shape[3] == 1 || operand.strides[3] == 1;
    if (shape[0] != query[0] || shape[3] != query[3] || !has_all_heads || !has_dense_rows)
      return Kernel::Math;
  }
  const int64_t mask_rank = call.has("attn_mask") ? call.tensor("attn_mask").rank() : 2;
  return mask_rank == 2 || mask_rank == 4 ? Kernel::Flash : Kernel::Math;
}

Attributes scales_of(Kernel kernel, double scale) {
  if (kernel == Kernel::Flash) return {{"scale", scale}};
  const double root = std::sqrt(std::abs(scale));
  return {{"scale", 1.0}, {"query_scale", std::copysign(root, scale)}, {"key_scale", root}};
}

Term scaled_dot_product(OpCall& call, Kernel kernel) {
  decline_if(call.trains(call.number("dropout_p", 0) > 0), "it draws random numbers");
  const Term query = call.tensor("query");
  const auto for_each_head = [&](Key name) {
    const Term x = call.tensor(name);
    const bool is_grouped = x.rank() > 2 && query.rank() > 2 && x.size(-3) > 1 && query.size(-3) > x.size(-3);
    return is_grouped ? repeat_each(x, -3, query.size(-3) / x.size(-3)) : x;
  };
  const Term key = for_each_head("key");
  const Term value = for_each_head("value");

  std::vector<Term> operands{query, key, value};
  if (const auto mask = call.optional_tensor(call.has("attn_bias") ? "attn_bias" : "attn_mask"))
    operands.push_back(mask->dtype() == DType::Bool ? hiding(*mask, query.dtype()) : *mask);
  Attributes attributes = scales_of(kernel, call.number("scale", default_scale(query.size(-1))));
  const bool is_long = query.size(-2) * key.size(-2) > kLargestStoredMask;
  if (call.flag("is_causal") && kernel == Kernel::Flash && is_long) {
    attributes.set("causal", true);
  } else if (call.flag("is_causal")) {
    const Term is_visible = diagonal_offsets(call.builder(), query.size(-2), key.size(-2)) < 1;
    operands.push_back(kernel == Kernel::Flash ? is_visible : hiding(is_visible, query.dtype()));
  }
  return op("attention", operands, attributes);
}

/// The fused ops take a mask that is true where hidden: of [queries, keys], [batch, keys] or all four axes.
std::optional<Term> visible_keys(OpCall& call) {
  if (!call.has("mask")) return std::nullopt;
  Term is_hidden = call.tensor("mask", DType::Bool);
  constexpr int64_t kKeyPadding = 1;
  if (is_hidden.rank() == 2 && call.integer("mask_type", kKeyPadding) == kKeyPadding)
    is_hidden = is_hidden.replace_axes(1, 0, {1, 1});
  return ~is_hidden;
}

/// Gives the result, and with `wants_weights` those of each head.
Results multi_head(OpCall& call, const std::array<Term, 3>& inputs, int64_t heads, bool wants_weights) {
  const int64_t width = call.integer("embed_dim");
  require(heads > 0 && width % heads == 0, "it cannot split ", width, " features among ", heads, " heads");
  const auto project = [&](int64_t index, double scale) {
    const Term weight = call.tensor("qkv_weight").slice(0, index * width, width);
    const Term bias = call.tensor("qkv_bias").slice(0, index * width, width);
    const Term projected = linear(inputs.at(index), weight, bias) * scale;
    return projected.replace_axes(2, 1, {heads, width / heads}).swap_axes(1, 2);
  };
  const Term query = project(0, default_scale(width / heads));
  const Term key = project(1, 1);
  std::vector<Term> operands{query, key, project(2, 1)};
  const std::optional<Term> is_visible = visible_keys(call);
  if (is_visible) operands.push_back(*is_visible);
  // Unlike `scaled_dot_product_attention`, it gives NaN for a query that sees no key.
  const Term mixed = op("attention", operands, {{"scale", 1.0}, {"safe", false}})
                         .swap_axes(1, 2)
                         .replace_axes(2, 2, {width});
  const Term weight = call.tensor("proj_weight");
  const Term result = linear(mixed, weight, call.tensor("proj_bias"));
  if (!wants_weights) return result;
  const Term scores = matmul(query, key.swap_axes(2, 3));
  return {result, softmax("softmax", is_visible ? where(*is_visible, scores, -kInfinity) : scores, -1)};
}

Results multi_head_attention(OpCall& call) {
  const bool wants_weights = call.wants(1) && call.flag("need_weights", true);
  Results results = multi_head(call, {call.tensor(0), call.tensor(1), call.tensor(2)},
                               call.integer("num_head"), wants_weights);
  if (wants_weights && call.flag("average_attn_weights", true))
    results.terms[1] = results.terms[1].reduce("mean", {1});
  // Without weights PyTorch gives an undefined tensor, which a script passes along but cannot read.
  if (!wants_weights) results.terms.push_back(results.terms[0].filled(0, {0}));
  return results;
}

Term encoder_layer(OpCall& call) {
  const auto normalize = [&](const Term& x, Key weight_key, Key bias_key) {
    const Term weight = call.tensor(weight_key);
    return layer_norm(x, 1, weight, call.tensor(bias_key), call.number("eps"));
  };
  const auto project = [&](const Term& x, Key weight_key, Key bias_key) {
    const Term weight = call.tensor(weight_key);
    return linear(x, weight, call.tensor(bias_key));
  };
  const bool norm_first = call.flag("norm_first");
  Term x = call.self();
  const Term attended = norm_first ? normalize(x, "norm_weight_1", "norm_bias_1") : x;
  x = multi_head(call, {attended, attended, attended}, call.integer("num_heads"), false).terms[0] + x;
  if (!norm_first) x = normalize(x, "norm_weight_1", "norm_bias_1");

  const Term hidden =
      project(norm_first ? normalize(x, "norm_weight_2", "norm_bias_2") : x, "ffn_weight_1", "ffn_bias_1");
  const Term active =
      call.flag("use_gelu") ? op("gelu", {hidden}, {{"approximate", "none"}}) : op("relu", {hidden});
  x = project(active, "ffn_weight_2", "ffn_bias_2") + x;
  return norm_first ? x : normalize(x, "norm_weight_2", "norm_bias_2");
}

}  // namespace

void add_attention(ConverterTable& table) {
  table.add(Gives::Copy,
            {
                {"scaled_dot_product_attention",
                 [](OpCall& call) { return scaled_dot_product(call, kernel_for(call)); }},
                {"_scaled_dot_product_attention_math",
                 [](OpCall& call) { return scaled_dot_product(call, Kernel::Math); }},
                {"_scaled_dot_product_flash_attention _scaled_dot_product_flash_attention_for_cpu "
                 "_scaled_dot_product_efficient_attention _scaled_dot_product_cudnn_attention",
                 [](OpCall& call) { return scaled_dot_product(call, Kernel::Flash); }},
                {"_native_multi_head_attention", multi_head_attention},
                {"_transformer_encoder_layer_fwd", encoder_layer},
            });
}

}  // namespace spanlight::aten
