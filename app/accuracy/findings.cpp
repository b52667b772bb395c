#include "app/accuracy/findings.h"

#include <algorithm>
#include <limits>

#include "app/accuracy/overflow.h"
#include "app/verify/kernel_result.h"
#include "core/ops/precisions.h"
#include "core/protocol/accuracy_text.h"
#include "core/support/quantities.h"
#include "core/support/text.h"

namespace spanlight {
namespace {

/// A fall of the accumulated ratio that a layer's own noise does not explain is worth a sentence from here
/// on.
constexpr double kSteepFall = 15;

double dtype_max(const Probe& probe) {
  const DType dtype = probe.type().dtype;
  if (probe.grid) {
    const auto [lowest, highest] = code_range(dtype);
    const auto zero = static_cast<double>(probe.grid->zero_point);
    return std::max(zero - lowest, highest - zero) * probe.grid->scale;
  }
  if (dtype == DType::Float16) return kLargestFloat16;
  return dtype == DType::Float64 ? std::numeric_limits<double>::max() : std::numeric_limits<float>::max();
}

std::vector<SpanId> spans_of(const Probe& probe) {
  return identity_of(probe.kernel->name, *probe.owner, probe.kernel->nodes).spans;
}

class Findings {
 public:
  Findings(AccuracyReport& report, const std::vector<Probe>& probes, const ModelInfo& model)
      : report_(report), probes_(probes), model_(model), layer_of_(probes.size()) {}

  void add_layers(const Origins& reference_origins) {
    for (size_t index = 0; index < probes_.size(); ++index) {
      if (!probes_[index].is_compared()) continue;
      layer_of_[index] = report_.layers.size();
      report_.layers.push_back(layer_of(probes_[index], reference_origins));
    }
  }

  void conclude() {
    std::vector<std::string> sentences;
    if (const std::optional<size_t> first = first_overflow(probes_))
      sentences.push_back(add_overflow(*first));
    sentences.push_back(outputs_sentence());
    const auto infinite =
        std::ranges::find_if(report_.layers, [](const LayerAccuracy& layer) { return layer.infinite > 0; });
    if (!report_.first_overflow && infinite != report_.layers.end())
      sentences.push_back(cat(name_of(*infinite), " has infinities, and so has the reference."));
    if (!report_.worst_layer) report_.worst_layer = noisiest_layer();
    if (report_.worst_layer &&
        (!report_.first_overflow || report_.first_overflow->layer != report_.worst_layer)) {
      sentences.push_back(noise_sentence(report_.layers[*report_.worst_layer]));
      sentences.push_back(fall_sentence());
    }
    if (report_.worst_layer) sentences.push_back(outliers_sentence(report_.layers[*report_.worst_layer]));
    sentences.push_back(clamp_sentence());
    std::erase(sentences, "");
    report_.summary = join(sentences, " ");
  }

 private:
  std::string name_of(const LayerAccuracy& layer) const { return model_.origins.name(layer.spans.front()); }

  LayerAccuracy layer_of(const Probe& probe, const Origins& reference_origins) const {
    const Readings& readings = probe.readings;
    const TensorType& held = probe.reference->type;
    LayerAccuracy layer{.kernel = probe.kernel->name,
                        .nodes = probe.kernel->nodes,
                        .spans = spans_of(probe),
                        .reference_layer = reference_origins.name(probe.reference->home),
                        .precision = precision_of(*probe.owner, *probe.kernel),
                        .type = {probe.type().dtype, held.shape, {}},
                        .sqnr_db = readings.accumulated.decibels(),
                        .max_abs = readings.range.max_abs(),
                        .reference_max_abs = readings.accumulated.reference.max_abs(),
                        .dtype_max = dtype_max(probe),
                        .infinite = readings.infinite,
                        .nans = readings.nans,
                        .distribution = *readings.distribution};
    if (readings.own.compared > 0) layer.own_sqnr_db = readings.own.decibels();
    choose_operand(layer, probe);
    return layer;
  }

  void choose_operand(LayerAccuracy& layer, const Probe& probe) const {
    double furthest = -1;
    const auto is_further = [&](const Distribution& distribution) {
      const double factor = outlier_factor(distribution);
      if (distribution.counts.empty() || factor <= furthest) return false;
      furthest = factor;
      return true;
    };
    for (const size_t operand : probe.operands) {
      if (is_further(*probes_[operand].readings.distribution)) layer.operand = layer_of_[operand];
    }
    for (const size_t input : probe.operand_inputs) {
      if (!is_further(report_.inputs[input])) continue;
      layer.operand.reset();
      layer.operand_input = input;
    }
  }

  /// The first layer from that probe on that has lost numbers, or else that of the probe's own kernel.
  std::optional<size_t> layer_showing(size_t first) const {
    for (size_t index = first; index < probes_.size(); ++index) {
      const Probe& probe = probes_[index];
      if (layer_of_[index] && (probe.kernel == probes_[first].kernel || probe.readings.accumulated.lost > 0))
        return layer_of_[index];
    }
    return std::nullopt;
  }

  std::string add_overflow(size_t index) {
    const Probe& probe = probes_[index];
    const Overflow& overflow = report_.first_overflow.emplace(
        Overflow{probe.is_inner ? probe.node().home() : spans_of(probe).front(), layer_showing(index),
                 *probe.readings.overflow_sample, remedy_glob(probes_, model_.origins)});
    const std::string name = model_.origins.name(overflow.span);
    const std::string when = report_.samples > 1 ? cat(", first in sample ", overflow.sample) : "";
    report_.worst_layer = overflow.layer;
    std::string sentence = cat(name, " overflows", when);
    if (const std::optional<double> magnitude = true_magnitude(probes_, probe);
        magnitude > kLargestFloat16 && probe.type().dtype == DType::Float16)
      sentence += cat(": it reaches ", magnitude_text(*magnitude), ", and float16 ends at 65504");
    if (overflow.remedy_glob.empty()) return sentence + '.';
    return cat(sentence, ". Try the rule ", overflow.remedy_glob, "=float32.");
  }

  std::string outputs_sentence() const {
    if (report_.outputs.empty()) return cat("No output has a counterpart in ", report_.reference, '.');
    const std::string samples = report_.samples > 1 ? cat(" over ", report_.samples, " samples") : "";
    if (report_.error == 0) return cat("The outputs equal those of ", report_.reference, samples, '.');
    if (report_.error >= kWorstError)
      return cat("An output differs from that of ", report_.reference, " in its infinities, NaNs or shape.");
    const std::string top1 =
        report_.top1_agreement ? cat(", and top-1 agrees in ", share_text(*report_.top1_agreement, 1)) : "";
    return cat("The error against ", report_.reference, " is ", relative_error_text(report_.error), samples,
               top1, '.');
  }

  std::optional<size_t> noisiest_layer() const {
    const auto own = [](const LayerAccuracy& layer) { return layer.own_sqnr_db.value_or(kMostDecibels); };
    const auto worst = std::ranges::min_element(report_.layers, {}, own);
    if (worst == report_.layers.end() || own(*worst) == kMostDecibels) return std::nullopt;
    return worst - report_.layers.begin();
  }

  std::string noise_sentence(const LayerAccuracy& layer) const {
    if (layer.own_sqnr_db == -kMostDecibels && layer.nans > 0) return cat(name_of(layer), " makes NaNs.");
    return cat(name_of(layer), " adds the most noise, with ", decibels_text(*layer.own_sqnr_db),
               " of its own.");
  }

  /// A layer may compute well, and still bring out noise that was small beside its operand's outliers.
  std::string fall_sentence() const {
    const LayerAccuracy* steepest = nullptr;
    double steepest_fall = kSteepFall;
    for (size_t index = 0; index < probes_.size(); ++index) {
      if (!layer_of_[index]) continue;
      const LayerAccuracy& layer = report_.layers[*layer_of_[index]];
      double expected = layer.own_sqnr_db.value_or(-kMostDecibels);
      for (const size_t operand : probes_[index].operands)
        expected = std::min(expected, report_.layers[*layer_of_[operand]].sqnr_db);
      if (expected - layer.sqnr_db <= steepest_fall || expected == kMostDecibels) continue;
      steepest_fall = expected - layer.sqnr_db;
      steepest = &layer;
    }
    if (steepest == nullptr) return {};
    return cat(name_of(*steepest), " magnifies the noise of its operands by ", decibels_text(steepest_fall),
               '.');
  }

  /// Some models clamp their values only where they run in float16, and a graph that was saved so keeps that.
  std::string clamp_sentence() const {
    const auto exceeds = [&](size_t operand) { return probes_[operand].exceeds_float16(); };
    for (size_t index = 0; index < probes_.size(); ++index) {
      const Probe& probe = probes_[index];
      const bool is_at_limit = probe.readings.accumulated.reference.max_abs() == kLargestFloat16;
      if (!layer_of_[index] || !is_at_limit || std::ranges::none_of(probe.operands, exceeds)) continue;
      return cat(name_of(report_.layers[*layer_of_[index]]),
                 " clamps to float16's range in the reference too: "
                 "to see what that costs, take a float32 export as the reference.");
    }
    return {};
  }

  std::string outliers_sentence(const LayerAccuracy& layer) const {
    const Distribution* operand = operand_distribution(report_, layer);
    const bool is_operand =
        operand != nullptr && outlier_factor(*operand) > 0 && outlier_factor(layer.distribution) == 0;
    const Distribution& distribution = is_operand ? *operand : layer.distribution;
    if (distribution.outliers.empty()) return {};
    return cat("The ", is_operand ? "operand" : "result", " of ", name_of(layer), " has ",
               outliers_text(distribution), '.');
  }

  AccuracyReport& report_;
  const std::vector<Probe>& probes_;
  const ModelInfo& model_;
  /// By probe.
  std::vector<std::optional<size_t>> layer_of_;
};

}  // namespace

void add_findings(AccuracyReport& report, const std::vector<Probe>& probes, const ModelInfo& model,
                  const Origins& reference_origins) {
  Findings findings(report, probes, model);
  findings.add_layers(reference_origins);
  findings.conclude();
}

}  // namespace spanlight
