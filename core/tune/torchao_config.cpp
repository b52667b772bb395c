#include "core/tune/torchao_config.h"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "core/lower/quantize_operands.h"
#include "core/passes/scope_rules.h"
#include "core/protocol/json.h"
#include "core/support/quantities.h"
#include "core/support/text.h"
#include "core/tune/tuned_rules.h"

namespace spanlight {
namespace {

constexpr std::string_view kOpening = R"py("""Spanlight's precision rules, as a configuration for torchao.

    from torchao.quantization import quantize_

    quantize_(model, config(), filter_fn=None)

torchao has kernels and roundings of its own, so measure the result again.
"""

import re

import torch
from torchao.quantization import (
    FqnToConfig,
    Int8DynamicActivationInt8WeightConfig,
    Int8WeightOnlyConfig,
    IntxWeightOnlyConfig,
    PerGroup,
)

INT8 = Int8DynamicActivationInt8WeightConfig()
W8 = Int8WeightOnlyConfig()


def w4(group: int) -> IntxWeightOnlyConfig:
    return IntxWeightOnlyConfig(weight_dtype=torch.int4, granularity=PerGroup(group))


)py";

constexpr std::string_view kEnding = R"py(

def key_of(name: str) -> str:
    """Keeps torchao from taking a layer's name for a pattern, or for all layers."""
    is_special = name.startswith("re:") or name == "_default"
    return "re:" + re.escape(name) if is_special else name


def config(prefix: str = "") -> FqnToConfig:
    """`prefix` goes before each name, for a model that lies within another: "model."."""
    return FqnToConfig({key_of(prefix + name): layer for name, layer in LAYERS.items()})
)py";

/// A string of JSON is one of Python too.
std::string python_literal(const std::string& text) { return dump(text); }

const Parameter* matrix_of(const Scope& scope) {
  const auto found = std::ranges::find_if(scope.parameters, [](const Parameter& parameter) {
    return !parameter.is_buffer && parameter.type.rank() >= 2 && is_float(parameter.type.dtype);
  });
  return found == scope.parameters.end() ? nullptr : &*found;
}

/// The Python for a linear layer with this weight. Empty where Spanlight too leaves it as it is.
std::string linear_config(Precision precision, const Parameter& weight) {
  if (precision != Precision::W4) return precision == Precision::Int8 ? "INT8" : "W8";
  const int64_t group = four_bit_group(weight.type.shape.back());
  return group > 0 ? cat("w4(", group, ')') : "";
}

bool is_quantizing(Precision precision) {
  return precision == Precision::Int8 || precision == Precision::W8 || precision == Precision::W4;
}

/// Whether a rule of this precision changes a layer that has this weight.
bool is_changed(Precision precision, const Scope& scope, const Parameter& weight) {
  if (precision == Precision::Saved || precision == Precision::Float32) return false;
  const bool is_convolution = weight.type.rank() > 2;
  const bool keeps_filters = precision == Precision::W8 || precision == Precision::W4;
  return !scope.class_name.ends_with("Embedding") && scope.children.size() <= 1 &&
         !(is_convolution && keeps_filters);
}

}  // namespace

std::string TorchaoConfig::summary() const {
  const std::string taken = layers > 0
                                ? cat("The torchao configuration quantizes ", plural(layers, "layer"), '.')
                                : "The torchao configuration is empty, since no rule quantizes a Linear.";
  return left_out.empty() ? taken : cat(taken, " It cannot express ", join(left_out, "; "), '.');
}

TorchaoConfig torchao_config(const Origins& origins, const ModelOptions& options) {
  const ScopeRules rules(origins, options);
  TorchaoConfig config;
  std::string layers;
  std::map<std::pair<Precision, std::string>, int64_t> others;
  for (const Scope& scope : origins.scopes()) {
    const Parameter* weight = matrix_of(scope);
    const PrecisionRule* rule = scope.spans.empty() ? nullptr : rules.precision(scope.spans.front());
    if (weight == nullptr || rule == nullptr || !is_changed(rule->precision, scope, *weight)) continue;
    if (scope.class_name != "Linear" || !is_quantizing(rule->precision)) {
      ++others[{rule->precision, scope.class_name.empty() ? "other" : scope.class_name}];
    } else if (const std::string python = linear_config(rule->precision, *weight); !python.empty()) {
      layers += cat("    ", python_literal(scope.path), ": ", python, ",\n");
      ++config.layers;
    }
  }
  for (const auto& [kind, count] : others)
    config.left_out.push_back(cat(kind.first, " for ", plural(count, kind.second + " layer")));
  for (const TunedRule& rule : rules_of(options, {})) {
    if (rule.option != "precisions" && rule.option != "calibration_samples")
      config.left_out.push_back(flag_text(rule));
  }
  std::string left_out;
  for (const std::string& phrase : config.left_out) left_out += cat("    ", python_literal(phrase), ",\n");
  config.text =
      cat(kOpening, "LAYERS = {\n", layers, "}\n\n# What torchao cannot express.\nLEFT_OUT: list[str] = [\n",
          left_out, "]\n", kEnding);
  return config;
}

}  // namespace spanlight
