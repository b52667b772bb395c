#include "importer/interpreter/symbols.h"

#include <cmath>

#include "core/support/error.h"

namespace spanlight {
namespace {

using Bindings = std::unordered_map<std::string, BoundSymbol>;

SizeExpression look_up(const Bindings& bound, const std::string& symbol) {
  const auto found = bound.find(symbol);
  if (found == bound.end()) return {std::nullopt, symbol};
  return {static_cast<double>(found->second.value), found->second.label, found->second.precedence};
}

SizeExpression evaluate(const Bindings& bound, const std::string& expression) {
  return evaluate_sympy(expression, [&](const std::string& symbol) { return look_up(bound, symbol); });
}

/// Whether a double holds each whole number up to this one. False for NaN.
bool is_exact(std::optional<double> value) { return value && std::abs(*value) < 0x1p53; }

/// `[?,3,224,224]`
std::string pattern_of(const SourceType& type) {
  std::vector<std::string> dims;
  for (const SourceDim& dim : type.shape) {
    const auto* number = std::get_if<int64_t>(&dim);
    dims.push_back(number ? cat(*number) : "?");
  }
  return cat(type.dtype, '[', join(dims, ","), ']');
}

}  // namespace

Symbols::Symbols(const SourceModel& model, const std::vector<TensorType>& inputs,
                 std::vector<Problem>& problems) {
  if (model.traced) return;
  const auto recorded = [&](size_t index) -> const std::optional<SourceType>& {
    return model.values.at(model.inputs[index].value.index).type;
  };
  // A bare symbol gives the best label, so those come first, and then the sizes derived from one.
  for (const bool derived : {false, true}) {
    for (size_t index = 0; index < inputs.size(); ++index) {
      const std::optional<SourceType>& type = recorded(index);
      if (!type || type->shape.size() != inputs[index].shape.size()) continue;
      for (size_t axis = 0; axis < type->shape.size(); ++axis) {
        const auto* expression = std::get_if<std::string>(&type->shape[axis]);
        if (!expression) continue;
        const bool is_bare = evaluate({}, *expression).text.find_first_of(" */(") == std::string::npos;
        if (derived || is_bare) {
          bind(*expression, inputs[index].shape[axis], cat(model.info.inputs.at(index).name, '[', axis, ']'));
        }
      }
    }
  }
  for (size_t index = 0; index < inputs.size(); ++index) {
    if (const auto& type = recorded(index))
      check_input(model.info.inputs.at(index).name, *type, inputs[index]);
  }
  for (const SymbolRange& range : model.ranges) check_range(range, problems);
}

/// torch.export derives an input's size from one symbol, as `slope * symbol + intercept`. Evaluating the
/// expression at 0 and at 1 gives both numbers, and so the symbol's value.
void Symbols::bind(const std::string& expression, int64_t size, const std::string& label) {
  std::string unbound;
  const auto with = [&](double guess) {
    return evaluate_sympy(expression,
                          [&](const std::string& symbol) {
                            if (unbound.empty() && !bound_.contains(symbol)) unbound = symbol;
                            return symbol == unbound ? SizeExpression{guess, symbol}
                                                     : look_up(bound_, symbol);
                          })
        .value;
  };
  const std::optional<double> at_zero = with(0);
  const std::optional<double> at_one = with(1);
  const bool grows_with_symbol = is_exact(at_zero) && is_exact(at_one) && *at_one - *at_zero >= 1;
  if (unbound.empty() || !grows_with_symbol) return;
  const auto slope = static_cast<int64_t>(*at_one - *at_zero);
  const auto intercept = static_cast<int64_t>(*at_zero);
  require(size >= intercept && (size - intercept) % slope == 0, label, " is ", size,
          ", but the model was exported for sizes of the form ", slope, "*n + ", intercept);
  const std::string shifted =
      intercept == 0 ? label : cat('(', label, intercept > 0 ? " - " : " + ", std::abs(intercept), ')');
  bound_[unbound] = {(size - intercept) / slope, slope == 1 ? shifted : cat(shifted, '/', slope),
                     slope == 1 ? Precedence::Atom : Precedence::Product};
}

void Symbols::check_input(const std::string& name, const SourceType& recorded,
                          const TensorType& given) const {
  const std::string mismatch =
      cat("The input '", name, "' is ", given, ", but the model was exported for ", pattern_of(recorded));
  require(recorded.dtype == given.dtype && recorded.shape.size() == given.shape.size(), mismatch);
  for (size_t axis = 0; axis < given.shape.size(); ++axis) {
    const int64_t expected = size(recorded.shape[axis]);
    if (expected == given.shape[axis] || expected == kUnknownDim) continue;
    const auto* expression = std::get_if<std::string>(&recorded.shape[axis]);
    if (!expression) fail(mismatch);
    fail(mismatch, " with axis ", axis, " equal to ", evaluated(*expression).text, ", which is ", expected);
  }
}

void Symbols::check_range(const SymbolRange& range, std::vector<Problem>& problems) const {
  const auto& [value, label, precedence] = evaluated(range.symbol);
  if (!is_exact(value)) return;
  const auto size = static_cast<int64_t>(*value);
  const bool is_small = range.min && size < *range.min;
  const bool is_large = range.max && size > *range.max;
  if (!is_small && !is_large) return;
  const std::string message = cat(label, " is ", size, ", but the model was exported for sizes from ",
                                  range.min.value_or(0), range.max ? cat(" to ", *range.max) : " up");
  // torch.export assumes 2 as the least size of any dynamic axis, yet runs the model on smaller ones.
  require(!is_large && range.min <= 2, message);
  problems.push_back(
      {Severity::Note, message + ". PyTorch runs it all the same, on the path that larger sizes take."});
}

const SizeExpression& Symbols::evaluated(const std::string& expression) const {
  const auto known = evaluated_.find(expression);
  return known != evaluated_.end()
             ? known->second
             : evaluated_.emplace(expression, evaluate(bound_, expression)).first->second;
}

int64_t Symbols::size(const SourceDim& dim) const {
  if (const auto* number = std::get_if<int64_t>(&dim)) return *number;
  const std::optional<double> value = evaluated(std::get<std::string>(dim)).value;
  return is_exact(value) && *value >= 0 ? std::llround(*value) : kUnknownDim;
}

TensorType Symbols::type(const SourceType& recorded) const {
  TensorType result{recorded.dtype, {}, {}};
  result.shape.reserve(recorded.shape.size());
  for (const SourceDim& dim : recorded.shape) result.shape.push_back(size(dim));
  return result;
}

std::optional<Geometry> Symbols::geometry(const SourceType& recorded) const {
  if (recorded.strides.size() != recorded.shape.size()) return std::nullopt;
  Geometry result{type(recorded).shape, {}, size(recorded.offset)};
  result.strides.reserve(recorded.strides.size());
  for (const SourceDim& stride : recorded.strides) {
    if (result.strides.emplace_back(size(stride)) == kUnknownDim) return std::nullopt;
  }
  return result;
}

std::optional<Geometry> Symbols::geometry(const SourceType& recorded,
                                          const std::function<int64_t(const std::string&)>& stand_in) const {
  const SymbolLookup lookup = [&](const std::string& symbol) {
    return bound_.contains(symbol) ? look_up(bound_, symbol)
                                   : SizeExpression{static_cast<double>(stand_in(symbol)), symbol};
  };
  SourceType fixed = recorded;
  for (std::vector<SourceDim>* dims : {&fixed.shape, &fixed.strides}) {
    for (SourceDim& dim : *dims) {
      const auto* expression = std::get_if<std::string>(&dim);
      if (!expression) continue;
      const std::optional<double> value = evaluate_sympy(*expression, lookup).value;
      if (!is_exact(value) || *value < 0) return std::nullopt;
      dim = static_cast<int64_t>(*value);
    }
  }
  return geometry(fixed);
}

std::vector<std::string> Symbols::labels(const SourceType& recorded) const {
  std::vector<std::string> result;
  for (size_t axis = 0; axis < recorded.shape.size(); ++axis) {
    const auto* expression = std::get_if<std::string>(&recorded.shape[axis]);
    if (!expression) continue;
    const SizeExpression& size = evaluated(*expression);
    if (!size.value) continue;
    result.resize(recorded.shape.size());
    result[axis] = size.text;
  }
  return result;
}

}  // namespace spanlight
