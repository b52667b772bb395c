#include "app/session/dynamic_axes.h"

#include <algorithm>
#include <charconv>
#include <map>
#include <set>

#include "core/support/error.h"
#include "importer/interpreter/sympy.h"

namespace spanlight {
namespace {

/// What holds for a size of 0, of 1 and of this is taken to hold for any.
constexpr int64_t kFarSize = 1009;

/// `slope * symbol + intercept`
struct LinearSize {
  std::string symbol;
  int64_t slope = 1;
  int64_t intercept = 0;
};

std::optional<LinearSize> linear_size(const SourceDim& dim) try {
  const auto* expression = std::get_if<std::string>(&dim);
  if (expression == nullptr) return {};
  std::set<std::string> symbols;
  const auto at = [&](double value) {
    const auto look_up = [&](const std::string& symbol) {
      return SizeExpression{value, *symbols.insert(symbol).first};
    };
    return evaluate_sympy(*expression, look_up).value.value_or(-1);
  };
  const double intercept = at(0);
  const double slope = at(1) - intercept;
  const bool is_linear = slope >= 1 && slope < 1e9 && at(kFarSize) == intercept + (slope * kFarSize);
  if (symbols.size() != 1 || !is_linear || std::abs(intercept) > 1e15) return {};
  return LinearSize{*symbols.begin(), static_cast<int64_t>(slope), static_cast<int64_t>(intercept)};
} catch (const Error&) {
  return {};
}

struct SymbolicAxis {
  TiedAxis place;
  LinearSize size;
};

/// `past_keys` of `past_keys.3`. A name that is no member of a list stays.
std::string list_of(const std::string& name) {
  const size_t dot = name.find_last_not_of("0123456789");
  return dot != std::string::npos && dot + 1 < name.size() && name[dot] == '.' ? name.substr(0, dot) : name;
}

class TieFinder {
 public:
  explicit TieFinder(const SourceModel& model) : model_(&model) {
    for (uint32_t input = 0; input < model.inputs.size(); ++input) add_input(input);
    if (axes_.size() < 2) return;
    for (const std::string& guard : model.guards) tie_by_guard(guard);
    if (model.body) tie_by_attention(*model.body);
  }

  std::vector<DynamicAxis> axes() const {
    std::vector<std::vector<SymbolicAxis>> groups;
    std::map<std::string, size_t> group_of;
    for (const SymbolicAxis& axis : axes_) {
      const auto [entry, is_new] = group_of.try_emplace(root_of(axis.size.symbol), groups.size());
      if (is_new) groups.emplace_back();
      groups[entry->second].push_back(axis);
    }
    std::vector<DynamicAxis> found;
    for (std::vector<SymbolicAxis>& group : groups) found.push_back(describe(std::move(group)));
    return found;
  }

 private:
  void add_input(uint32_t input) {
    const Port& port = model_->info.inputs.at(input);
    const std::optional<SourceType>& type = model_->values.at(model_->inputs[input].value.index).type;
    if (!type || !port.type || port.type->shape.size() != type->shape.size()) return;
    for (uint32_t axis = 0; axis < type->shape.size(); ++axis) {
      const std::optional<LinearSize> size = linear_size(type->shape[axis]);
      if (!size) continue;
      const auto& [symbol, slope, intercept] = *size;
      const int64_t example = port.type->shape[axis];
      variables_.emplace(cat(port.name, '[', axis, ']'), LinearSize{symbol, slope, example});
      variables_.emplace(symbol, LinearSize{symbol, 1, (example - intercept) / slope});
      axes_.push_back({{input, axis, example, slope}, *size});
    }
  }

  std::string root_of(std::string symbol) const {
    for (auto next = parents_.find(symbol); next != parents_.end(); next = parents_.find(symbol))
      symbol = next->second;
    return symbol;
  }

  /// Ties the two symbols that an equation makes equal: it fails where either grows alone, and holds where
  /// both grow alike. `holds` evaluates it.
  void tie_by(const std::function<bool(const SymbolLookup&)>& holds) try {
    std::set<std::string> roots;
    const auto holds_after = [&](const std::set<std::string>& growing, int64_t steps) {
      return holds([&](const std::string& name) -> SizeExpression {
        const auto found = variables_.find(name);
        if (found == variables_.end()) return {std::nullopt, name};
        const auto& [symbol, slope, example] = found->second;
        const std::string& root = *roots.insert(root_of(symbol)).first;
        return {static_cast<double>(example + (growing.contains(root) ? slope * steps : 0)), name};
      });
    };
    if (!holds_after({}, 0) || roots.size() < 2) return;
    // It is a multiple of any likely divisor, which tells `a % 8 == b % 8` from `a == b`.
    constexpr int64_t kWideStep = int64_t{720720} * 1024;
    std::set<std::string> bound;
    for (const std::string& root : std::set(roots)) {
      if (!holds_after({root}, 1) && !holds_after({root}, kWideStep)) bound.insert(root);
    }
    if (bound.size() == 2 && holds_after(bound, 1) && holds_after(bound, kFarSize))
      parents_[*bound.rbegin()] = *bound.begin();
  } catch (const Error&) {
    return;  // The converter warns of a guard that cannot be read.
  }

  void tie_by_guard(const std::string& guard) {
    if (guard.find("==") == std::string::npos) return;
    tie_by([&](const SymbolLookup& look_up) { return evaluate_sympy(guard, look_up).value == 1.0; });
  }

  /// Of the last axis but one. Null where that is a number.
  const std::string* length_of(const SourceNode& node, std::string_view argument) const {
    const auto found = std::ranges::find(node.arguments, argument, &NamedAttribute::name);
    const auto* operand = found != node.arguments.end() ? found->value.get_if<Operand>() : nullptr;
    if (operand == nullptr) return nullptr;
    const std::optional<SourceType>& type = model_->values.at(operand->index).type;
    return type && type->shape.size() >= 2 ? std::get_if<std::string>(&type->shape[type->shape.size() - 2])
                                           : nullptr;
  }

  void tie_by_attention(const SourceBlock& block) {
    for (const SourceNode& node : block.nodes) {
      for (const SourceBlock& inner : node.blocks) tie_by_attention(inner);
      if (node.target.find("scaled_dot_product") == std::string::npos) continue;
      const std::string* keys = length_of(node, "key");
      const std::string* values = length_of(node, "value");
      if (keys == nullptr || values == nullptr || *keys == *values) continue;
      tie_by([&](const SymbolLookup& look_up) {
        const std::optional<double> length = evaluate_sympy(*keys, look_up).value;
        return length && length == evaluate_sympy(*values, look_up).value;
      });
    }
  }

  /// By its list, where all of that is tied.
  std::string name_of(const std::vector<TiedAxis>& members) const {
    const std::vector<Port>& inputs = model_->info.inputs;
    const TiedAxis& first = members.front();
    const std::string list = list_of(inputs[first.input].name);
    const auto listed = std::ranges::count(inputs, list, [](const Port& port) { return list_of(port.name); });
    const auto tied = std::ranges::count_if(members, [&](const TiedAxis& member) {
      return list_of(inputs[member.input].name) == list && member.axis == first.axis &&
             member.example == first.example && member.slope == first.slope;
    });
    return cat(listed == tied ? list : inputs[first.input].name, ':', first.axis);
  }

  DynamicAxis describe(std::vector<SymbolicAxis> group) const {
    // The axis with the least slope can take the most sizes.
    std::ranges::stable_sort(group, {}, [](const SymbolicAxis& axis) { return axis.size.slope; });
    DynamicAxis described;
    for (const SymbolicAxis& axis : group) described.members.push_back(axis.place);
    described.name = name_of(described.members);
    const auto& [symbol, slope, intercept] = group.front().size;
    const auto range = std::ranges::find(model_->ranges, symbol, &SymbolRange::symbol);
    if (range == model_->ranges.end()) return described;
    // torch.export gives 2 as the least of any symbol, yet runs the model on less.
    described.least = std::max<int64_t>((slope * (range->min > 2 ? *range->min : 1)) + intercept, 1);
    if (range->max && *range->max < INT32_MAX) described.most = (slope * *range->max) + intercept;
    return described;
  }

  const SourceModel* model_;
  std::vector<SymbolicAxis> axes_;
  /// Each symbol, and each axis as a guard names it (`image[2]`), by the steps from its example.
  std::map<std::string, LinearSize> variables_;
  /// Symbols that are tied form a tree.
  std::map<std::string, std::string> parents_;
};

/// The names of the inputs, in which a list stands once.
std::string listed_inputs(const ModelInfo& info) {
  std::vector<std::string> names;
  for (size_t index = 0; index < info.inputs.size();) {
    const std::string& first = info.inputs[index].name;
    size_t end = index + 1;
    while (end < info.inputs.size() && list_of(info.inputs[end].name) == list_of(first)) ++end;
    if (end - index < 3) end = index + 1;
    names.push_back(end == index + 1 ? first : cat(first, " to ", info.inputs[end - 1].name));
    index = end;
  }
  return names.empty() ? "none" : join(names, ", ");
}

}  // namespace

std::vector<DynamicAxis> dynamic_axes(const SourceModel& model) {
  return model.traced ? std::vector<DynamicAxis>() : TieFinder(model).axes();
}

const DynamicAxis* find_axis(const std::vector<DynamicAxis>& axes, size_t input, size_t axis) {
  for (const DynamicAxis& tied : axes) {
    for (const TiedAxis& member : tied.members) {
      if (member.input == input && member.axis == axis) return &tied;
    }
  }
  return nullptr;
}

std::vector<size_t> inputs_named(const ModelInfo& info, const std::string& name, const std::string& where) {
  const auto those = [&](const auto& is_meant) {
    std::vector<size_t> indices;
    for (size_t index = 0; index < info.inputs.size(); ++index) {
      if (is_meant(index, info.inputs[index].name)) indices.push_back(index);
    }
    return indices;
  };
  std::vector<size_t> found = those([&](size_t /*index*/, const std::string& own) { return own == name; });
  if (found.empty()) found = those([&](size_t index, const std::string&) { return cat(index) == name; });
  if (found.empty()) {
    found = those([&](size_t /*index*/, const std::string& own) {
      return matches_glob(name, own) || matches_glob(name + ".*", own);
    });
  }
  require(!found.empty(), where, " names '", name, "', but the model's inputs are: ", listed_inputs(info),
          '.');
  return found;
}

size_t NamedAxis::within(const std::string& input, size_t rank) const {
  const auto axes = static_cast<int64_t>(rank);
  require(axis >= -axes && axis < axes, "The input '", input, "' has ", axes, axes == 1 ? " axis" : " axes",
          ", so none is number ", axis, '.');
  return axis < 0 ? axis + axes : axis;
}

std::optional<NamedAxis> parse_named_axis(const std::string& text) {
  const size_t colon = text.rfind(':');
  if (colon == std::string::npos) return {};
  NamedAxis named{text.substr(0, colon)};
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data() + colon + 1, end, named.axis);
  return error == std::errc() && stop == end ? std::optional(named) : std::nullopt;
}

}  // namespace spanlight
