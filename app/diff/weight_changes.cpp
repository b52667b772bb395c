#include "app/diff/weight_changes.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <utility>

#include "app/diff/weight_reader.h"
#include "app/tensors/tensor_values.h"
#include "core/support/quantities.h"
#include "core/support/text.h"

namespace spanlight {
namespace {

constexpr int64_t kPiece = WeightReader::kPieceElements;

std::string number_text(double value) {
  std::array<char, 32> text{};
  return {text.data(),
          std::to_chars(text.data(), text.data() + text.size(), value, std::chars_format::general, 3).ptr};
}

/// Indices in the two layers' weights.
using WeightPairs = std::vector<std::pair<size_t, size_t>>;

/// Those that are read come first. By name, and then by shape, since a quantizer renames them: `weight`
/// becomes `_frozen_param0` or `weight.qdata`.
WeightPairs pair_weights(const std::vector<LayerWeight>& a, const std::vector<LayerWeight>& b) {
  WeightPairs pairs;
  std::vector<bool> is_paired(a.size());
  std::vector<bool> is_taken(b.size());
  const auto pair_by = [&](auto key_of) {
    std::multimap<std::string, size_t> free;
    for (size_t other = 0; other < b.size(); ++other) {
      if (!is_taken[other] && !key_of(b[other]).empty()) free.emplace(key_of(b[other]), other);
    }
    for (size_t one = 0; one < a.size(); ++one) {
      const auto [found, end] = free.equal_range(key_of(a[one]));
      if (is_paired[one] || found == end) continue;
      pairs.emplace_back(one, found->second);
      is_paired[one] = is_taken[found->second] = true;
      free.erase(found);
    }
  };
  const auto if_read = [](const LayerWeight& weight, const std::string& key) {
    return weight.is_read ? key : "";
  };
  pair_by([&](const LayerWeight& weight) { return if_read(weight, weight.short_name); });
  pair_by([&](const LayerWeight& weight) {
    return if_read(weight, weight.type.rank() >= 2 ? to_string(weight.type.shape) : "");
  });
  pair_by([](const LayerWeight& weight) { return weight.short_name; });
  pair_by([](const LayerWeight& weight) { return to_string(weight.type); });
  pair_by([](const LayerWeight& weight) { return to_string(weight.type.shape); });
  std::ranges::sort(pairs);
  return pairs;
}

/// What the codes of a quantized weight stand for: (code - zero point) * scale. Each scale and zero point
/// serves one run of consecutive codes: the whole weight, a row, or a group within a row.
struct CodeScales {
  std::vector<double> scales{1};
  std::vector<double> zero_points{0};

  void apply(std::span<const double> codes, int64_t first, int64_t total,
             std::vector<double>& numbers) const {
    numbers.resize(codes.size());
    const int64_t for_scale = total / std::ssize(scales);
    const int64_t for_zero_point = total / std::ssize(zero_points);
    for (int64_t index = 0; index < std::ssize(codes); ++index) {
      const int64_t element = first + index;
      numbers[index] = (codes[index] - zero_points[element / for_zero_point]) * scales[element / for_scale];
    }
  }
};

/// Empty unless each serves a run of the codes.
std::vector<double> numbers_for(const StoredTensor& stored, const TensorType& codes) {
  const int64_t count = stored.type.elements();
  const bool follows_rows =
      count == 1 || (count > 0 && codes.rank() > 0 && stored.type.shape[0] == codes.shape[0]);
  if (!has_values(stored) || !follows_rows || codes.elements() % count != 0 || codes.elements() == 0)
    return {};
  WeightReader reader(stored);
  const std::span<const double> numbers = reader.numbers(0, count);
  return {numbers.begin(), numbers.end()};
}

const Node& behind_reshapes(const ModelLayers& model, Value value) {
  while (model.producer(value).is("reshape") || model.producer(value).is("cast"))
    value = model.producer(value).inputs[0];
  return model.producer(value);
}

std::optional<CodeScales> scales_in_graph(const ModelLayers& model, ScopeId layer, const LayerWeight& codes) {
  const auto numbers_of = [&](Value value) {
    const Node& source = behind_reshapes(model, value);
    if (const Attribute* literal = source.uniform_value()) return std::vector{literal->number()};
    const Shape& shape = model.producer(value).results[value.index].type.shape;
    const bool follows_rows = element_count(shape) == 1 || (shape.size() > 1 && shape[0] > 1);
    return source.weight && follows_rows ? numbers_for(*source.weight, codes.type) : std::vector<double>();
  };
  for (const uint32_t index : model.own_ops(layer)) {
    const Node& node = *model.ops()[index].node;
    if (!node.is("dequantize")) continue;
    const auto& read = behind_reshapes(model, node.inputs[0]).weight;
    if (!read || read->key != codes.values->key) continue;
    CodeScales found{numbers_of(node.inputs[1])};
    if (node.inputs.size() > 2) found.zero_points = numbers_of(node.inputs[2]);
    if (!found.scales.empty() && !found.zero_points.empty()) return found;
  }
  return std::nullopt;
}

/// torchao multiplies by `weight.scale` after the product, and a checkpoint has no graph at all.
std::optional<CodeScales> scales_by_name(const std::vector<LayerWeight>& weights, const LayerWeight& codes) {
  const auto numbers_named = [&](std::string_view word) {
    const auto is_so_named = [&](const LayerWeight& weight) {
      return weight.values && weight.short_name.find(word) != std::string::npos;
    };
    return std::ranges::count_if(weights, is_so_named) == 1
               ? numbers_for(*std::ranges::find_if(weights, is_so_named)->values, codes.type)
               : std::vector<double>();
  };
  CodeScales found{numbers_named("scale")};
  if (std::vector<double> zero_points = numbers_named("zero_point"); !zero_points.empty())
    found.zero_points = std::move(zero_points);
  return found.scales.empty() ? std::nullopt : std::optional(std::move(found));
}

std::optional<CodeScales> scales_of(const ModelLayers& model, ScopeId layer, const LayerWeight& codes) {
  std::optional<CodeScales> found = scales_in_graph(model, layer, codes);
  return found ? found : scales_by_name(model.weights(layer), codes);
}

bool holds_codes(const TensorType& type) { return type.dtype == DType::Int8 || type.dtype == DType::UInt8; }

/// One weight of a pair, read as the numbers that it stands for.
class Numbers {
 public:
  Numbers(const LayerWeight& weight, std::optional<CodeScales> scales)
      : reader(*weight.values), total_(weight.type.elements()), scales_(std::move(scales)) {}

  std::span<const double> piece(int64_t first) {
    const std::span<const double> stored = reader.numbers(first, std::min(total_ - first, kPiece));
    if (!scales_) return stored;
    scales_->apply(stored, first, total_, scaled_);
    return scaled_;
  }

  WeightReader reader;

 private:
  int64_t total_;
  std::optional<CodeScales> scales_;
  std::vector<double> scaled_;
};

struct Distance {
  double squares = 0;
  double squared_differences = 0;
  double max_abs = 0;
  int64_t changed = 0;
  /// The changed elements that are NaN or infinite on either side, which have no size.
  int64_t not_finite = 0;

  void add(std::span<const double> a, std::span<const double> b) {
    for (size_t index = 0; index < a.size(); ++index) {
      const double difference = std::abs(a[index] - b[index]);
      if (std::isfinite(difference)) {
        squares += a[index] * a[index];
        squared_differences += difference * difference;
        max_abs = std::max(max_abs, difference);
        changed += difference > 0 ? 1 : 0;
      } else if (a[index] != b[index] && !(std::isnan(a[index]) && std::isnan(b[index]))) {
        ++changed;
        ++not_finite;
      }
    }
  }
};

void take_distance(WeightChange& change, const Distance& distance, std::vector<std::string>& words) {
  const double error = std::sqrt(distance.squared_differences / distance.squares);
  // Against a weight of zeros, the difference is all that there is.
  change.error = std::isfinite(error) ? error : static_cast<double>(distance.squared_differences > 0);
  change.max_abs = distance.max_abs;
  change.changed_elements = distance.changed;
  const int64_t elements = change.type_a.elements();
  const std::string count = distance.changed == elements && elements > 1
                                ? cat("all ", elements, " values")
                                : cat(distance.changed, " of ", plural(elements, "value"));
  words.push_back(distance.changed == 0 ? "the same values" : count);
  if (distance.max_abs > 0) {
    words.push_back(cat("by ", std::isfinite(error) ? change_size_text(error) + " and " : "", "up to ",
                        number_text(distance.max_abs)));
  }
  if (distance.not_finite > 0) words.push_back(cat(distance.not_finite, " to or from NaN or infinity"));
}

bool have_same_bytes(WeightReader& a, WeightReader& b, int64_t elements) {
  for (int64_t first = 0; first < elements; first += kPiece) {
    const int64_t count = std::min(elements - first, kPiece);
    if (a.bytes(first, count) != b.bytes(first, count)) return false;
  }
  return true;
}

bool is_complex(DType dtype) { return dtype >= DType::Complex32 && dtype <= DType::Complex128; }

/// The weights that have no partner. A checkpoint need not hold all that a model has, and what a quantizer
/// has left unread beside its codes is nothing new.
void add_unpaired(const std::vector<LayerWeight>& weights, std::vector<bool> is_paired, bool is_a,
                  const std::vector<LayerWeight>& others, bool is_other_checkpoint,
                  std::vector<WeightChange>& changes) {
  for (size_t index = 0; index < weights.size(); ++index) {
    const LayerWeight& weight = weights[index];
    if (is_paired[index] || (is_other_checkpoint && weight.is_optional)) continue;
    if (!weight.is_read && std::ranges::count(others, weight.short_name, &LayerWeight::short_name) > 0)
      continue;
    WeightChange& change = changes.emplace_back();
    (is_a ? change.name_a : change.name_b) = weight.name;
    (is_a ? change.type_a : change.type_b) = weight.type;
    change.text = cat(weight.short_name, is_a ? ": removed, " : ": added, ", weight.type);
  }
}

}  // namespace

std::string change_size_text(double share) {
  return (share >= 1 ? fixed(100 * share, 0) : number_text(100 * share)) + '%';
}

WeightComparer::WeightComparer(const ModelLayers& a, const ModelLayers& b, bool is_one_file,
                               ProgressSink progress)
    : a_(a), b_(b), is_one_file_(is_one_file), progress_(std::move(progress)) {
  for (uint32_t layer = 0; layer < a.size(); ++layer) {
    for (const LayerWeight& weight : a.weights(ScopeId{layer})) total_bytes_ += weight.type.bytes();
  }
}

std::vector<WeightChange> WeightComparer::compare(ScopeId layer_a, ScopeId layer_b) {
  const std::vector<LayerWeight>& of_a = a_.weights(layer_a);
  const std::vector<LayerWeight>& of_b = b_.weights(layer_b);
  std::vector<WeightChange> changes;
  std::vector<bool> is_paired_a(of_a.size());
  std::vector<bool> is_paired_b(of_b.size());
  for (const auto& [one, other] : pair_weights(of_a, of_b)) {
    is_paired_a[one] = is_paired_b[other] = true;
    if (progress_) progress_("Comparing weights", done_bytes_, total_bytes_);
    if (auto change = compare(of_a[one], layer_a, of_b[other], layer_b))
      changes.push_back(*std::move(change));
    done_bytes_ += of_a[one].type.bytes();
  }
  const bool has_a_graph = a_.graph() != nullptr;
  const bool has_b_graph = b_.graph() != nullptr;
  add_unpaired(of_a, std::move(is_paired_a), true, of_b, has_a_graph && !has_b_graph, changes);
  add_unpaired(of_b, std::move(is_paired_b), false, of_a, has_b_graph && !has_a_graph, changes);
  return changes;
}

std::optional<WeightChange> WeightComparer::compare(const LayerWeight& a, ScopeId layer_a,
                                                    const LayerWeight& b, ScopeId layer_b) {
  const bool has_same_type = a.type == b.type;
  const bool has_both = a.values && b.values;
  if (is_one_file_ && a.name == b.name) return std::nullopt;
  uncompared_ += has_same_type && !has_both ? 1 : 0;
  if (has_same_type && !has_both) return std::nullopt;

  WeightChange change{a.name, b.name, a.type, b.type};
  std::vector<std::string> words;
  if (!has_same_type) words.push_back(cat(a.type, " → ", b.type));
  // Codes are compared with other codes as they are, and with floats by what they stand for.
  const bool scales_a = has_both && holds_codes(a.type) && !holds_codes(b.type);
  const bool scales_b = has_both && holds_codes(b.type) && !holds_codes(a.type);
  std::optional<CodeScales> of_a = scales_a ? scales_of(a_, layer_a, a) : std::nullopt;
  std::optional<CodeScales> of_b = scales_b ? scales_of(b_, layer_b, b) : std::nullopt;
  const bool is_measurable = has_both && a.type.shape == b.type.shape && scales_a == of_a.has_value() &&
                             scales_b == of_b.has_value() &&
                             is_complex(a.type.dtype) == is_complex(b.type.dtype);
  if (is_measurable) {
    Numbers left(a, std::move(of_a));
    Numbers right(b, std::move(of_b));
    if (!scales_a && !scales_b) left.reader.follow_storage_with(right.reader);
    if (has_same_type && have_same_bytes(left.reader, right.reader, a.type.elements())) return std::nullopt;
    Distance distance;
    for (int64_t first = 0; first < a.type.elements(); first += kPiece)
      distance.add(left.piece(first), right.piece(first));
    if (has_same_type && distance.changed == 0) return std::nullopt;
    take_distance(change, distance, words);
  }
  change.text =
      cat(a.short_name, a.short_name == b.short_name ? "" : " → " + b.short_name, ": ", join(words, ", "));
  return change;
}

}  // namespace spanlight
