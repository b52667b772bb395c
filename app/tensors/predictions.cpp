#include "app/tensors/predictions.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "core/support/text.h"
#include "importer/formats/pt2/output_names.h"

namespace spanlight {
namespace {

constexpr size_t kMostLabels = 5;
constexpr size_t kMostLabelledRows = 20;

bool is_among(const std::vector<int64_t>& indices, int64_t index) {
  return std::ranges::count(indices, index) > 0;
}

/// The scores of the batch's first item: a row for each token or query, or only one.
class ScoreRows {
 public:
  ScoreRows(const OutputNames& names, const Tensor& output, const std::vector<Tensor>& inputs)
      : names_(names), output_(output), inputs_(inputs) {}

  bool has_several() const { return output_.type.shape.size() == 3; }

  /// Without those of padding. A decoder behind an encoder has other rows than its input.
  std::vector<int64_t> live_rows() const {
    const std::vector<int64_t> mask = names_.kind == "transcript" ? Shape() : by_row(names_.mask_input);
    std::vector<int64_t> rows;
    for (int64_t row = 0; row < count(); ++row) {
      if (mask.empty() || mask[row] != 0) rows.push_back(row);
    }
    return rows;
  }

  std::optional<int64_t> masked_row() const {
    const std::vector<int64_t> tokens = by_row(names_.tokens_input);
    const auto found = std::ranges::find(tokens, names_.mask_token.value_or(-1));
    return found != tokens.end() ? std::optional(found - tokens.begin()) : std::nullopt;
  }

  /// Empty where a score is NaN, or the greatest is infinite.
  std::vector<NamedScore> best(int64_t row, size_t most) const {
    std::vector<double> scores(names_.names.size());
    for (int64_t index = 0; index < std::ssize(scores); ++index)
      scores[index] = output_.number((row * std::ssize(scores)) + index);
    const double greatest = std::ranges::max(scores);
    if (std::isinf(greatest) || std::ranges::any_of(scores, [](double score) { return std::isnan(score); }))
      return {};
    double total = 0;
    for (const double score : scores) total += std::exp(score - greatest);
    std::vector<int64_t> order(scores.size());
    std::iota(order.begin(), order.end(), 0);
    most = std::min(most, order.size());
    std::ranges::partial_sort(order, order.begin() + static_cast<ptrdiff_t>(most), {},
                              [&](int64_t index) { return std::pair(-scores[index], index); });
    std::vector<NamedScore> top;
    for (size_t rank = 0; rank < most && std::isfinite(scores[order[rank]]); ++rank) {
      const double score = scores[order[rank]];
      const double probability =
          names_.sigmoid ? 1 / (1 + std::exp(-score)) : std::exp(score - greatest) / total;
      top.push_back({order[rank], names_.names[order[rank]], score, probability, row});
    }
    return top;
  }

 private:
  int64_t count() const { return has_several() ? output_.type.shape[1] : 1; }

  /// An input's element for each row. Empty where there is no such input, or it has another length.
  std::vector<int64_t> by_row(std::optional<int64_t> input) const {
    if (!input || *input < 0 || *input >= std::ssize(inputs_) || !has_several()) return {};
    const Tensor& tensor = inputs_[*input];
    const Shape& shape = tensor.type.shape;
    if (shape.size() != 2 || shape[0] == 0 || shape[1] != count() || !is_native(tensor.type.dtype)) return {};
    std::vector<int64_t> elements;
    for (int64_t row = 0; row < count(); ++row) elements.push_back(tensor.integer(row));
    return elements;
  }

  const OutputNames& names_;
  const Tensor& output_;
  const std::vector<Tensor>& inputs_;
};

Prediction not_finite() { return {.kind = "not_finite", .text = "its scores are NaN or infinite"}; }

Prediction of_row(const ScoreRows& rows, int64_t row, const std::string& kind) {
  std::vector<NamedScore> top = rows.best(row, kMostLabels);
  return top.empty() ? not_finite() : Prediction{.kind = kind, .top = std::move(top)};
}

Prediction by_rows(const ScoreRows& rows, const OutputNames& names) {
  Prediction prediction{.kind = "labels_by_row"};
  for (const int64_t row : rows.live_rows()) {
    const std::vector<NamedScore> top = rows.best(row, 1);
    if (top.empty()) return not_finite();
    const bool is_likely = !names.sigmoid || top[0].probability >= 0.5;
    if (is_likely && !is_among(names.silent, top[0].index)) prediction.top.push_back(top[0]);
  }
  std::ranges::stable_sort(prediction.top, std::greater(), &NamedScore::probability);
  prediction.top.resize(std::min(prediction.top.size(), kMostLabelledRows));
  if (prediction.top.empty()) prediction.text = "nothing was found";
  return prediction;
}

Prediction transcript(const ScoreRows& rows, const OutputNames& names) {
  std::string text;
  int64_t previous = -1;
  for (const int64_t row : rows.live_rows()) {
    const std::vector<NamedScore> top = rows.best(row, 1);
    if (top.empty()) return not_finite();
    const int64_t token = top[0].index;
    if (is_among(names.ends, token)) break;
    const bool is_repeat = std::exchange(previous, token) == token && names.merges_repeats;
    if (!is_repeat && !is_among(names.silent, token)) text += top[0].name;
  }
  text.erase(0, text.find_first_not_of(' '));
  text.erase(text.find_last_not_of(' ') + 1);
  return {.kind = names.kind, .text = text};
}

std::optional<Prediction> predict(const ScoreRows& rows, const OutputNames& names) {
  if (names.kind == "labels") return rows.has_several() ? by_rows(rows, names) : of_row(rows, 0, names.kind);
  if (names.kind == "transcript") return transcript(rows, names);
  if (const std::optional<int64_t> row = rows.masked_row()) return of_row(rows, *row, "masked_token");
  const std::vector<int64_t> live = rows.live_rows();
  if (names.kind != "next_token" || live.empty()) return std::nullopt;
  return of_row(rows, live.back(), names.kind);
}

bool fits(const OutputNames& names, const TensorType& type) {
  return is_float(type.dtype) && is_native(type.dtype) && type == type.plain() && !type.shape.empty() &&
         type.shape.size() <= 3 && type.elements() > 0 && type.shape.back() == std::ssize(names.names);
}

}  // namespace

std::vector<Prediction> predictions_of(const std::string& path, const ModelInfo& info,
                                       const ChosenInputs& inputs, const std::vector<Tensor>& outputs) {
  const std::optional<OutputNames> names = read_output_names(path);
  if (!names || names->output < 0 || names->output >= std::ssize(outputs)) return {};
  const Tensor& output = outputs[names->output];
  if (!fits(*names, output.type)) return {};
  std::optional<Prediction> prediction = predict(ScoreRows(*names, output, inputs.values), *names);
  if (!prediction) return {};
  const bool is_named = names->output < std::ssize(info.outputs);
  prediction->output = is_named ? info.outputs[names->output].name : cat("output ", names->output);
  prediction->has_made_up_inputs = !inputs.made_up.empty();
  return {*std::move(prediction)};
}

}  // namespace spanlight
