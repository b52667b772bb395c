#include "app/tune/rule_writer.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "core/support/quantities.h"
#include "core/support/text.h"
#include "core/tune/tune_wording.h"
#include "core/tune/tuned_rules.h"

namespace spanlight::tuning {
namespace {

/// A longer list is no longer read.
constexpr size_t kMostRules = 12;

/// Takes the last rule for the whole model out, with the rules before it, which it overrides.
template <typename Rule>
std::optional<Rule> take_default(std::vector<Rule>& rules) {
  const auto last = std::ranges::find(rules.rbegin(), rules.rend(), "", &Rule::glob);
  if (last == rules.rend()) return std::nullopt;
  Rule rule = *last;
  rules.erase(rules.begin(), last.base());
  return rule;
}

}  // namespace

/// One of the three fields of a setting, each of which has rules of its own.
struct RuleWriter::Aspect {
  /// The keys of the options for the whole model, and for a scope.
  const char* whole_option;
  const char* scope_option;
  /// Goes before a value in a sentence.
  const char* preposition;
  std::string (*spell)(const Setting&);
  void (*copy)(const Setting& from, Setting& to);
};

const std::vector<RuleWriter::Aspect>& RuleWriter::aspects() {
  static const std::vector<Aspect> all{
      {"device", "placements", "on", [](const Setting& setting) { return spelling(setting.device); },
       [](const Setting& from, Setting& to) { to.device = from.device; }},
      {"offloads", "offloads", "with", [](const Setting& setting) { return to_string(setting.backend); },
       [](const Setting& from, Setting& to) { to.backend = from.backend; }},
      {"precisions", "precisions", "in", [](const Setting& setting) { return to_string(setting.precision); },
       [](const Setting& from, Setting& to) { to.precision = from.precision; }}};
  return all;
}

/// The rules of one aspect of a mix. A value goes by the first uniform that has it.
class RuleWriter::Reasons {
 public:
  Reasons(const RuleWriter& writer, const Aspect& aspect, const LayerEstimates& estimates,
          const std::vector<size_t>& choices)
      : writer_(writer),
        aspect_(aspect),
        estimates_(estimates),
        uniforms_(estimates.uniforms()),
        choices_(choices) {}

  std::vector<Wish> wishes() const {
    std::vector<Wish> wishes;
    for (size_t layer = 0; layer < choices_.size(); ++layer) {
      Wish& wish = wishes.emplace_back(value_of(choices_[layer]));
      for (size_t value = 0; value < uniforms_.size(); ++value) {
        const std::optional<size_t> other = with_value(layer, value);
        if (other && uniforms_[*other].forms[layer] == uniforms_[choices_[layer]].forms[layer])
          wish.also.push_back(value);
      }
    }
    return wishes;
  }

  std::string reason_for(const ListedRule& rule) const {
    const size_t other = rule.glob.empty() ? 0 : rule.replaced;
    if (rule.value == other || rule.layers.empty()) return "It holds wherever no later rule does.";
    const std::string layers = plural(std::ssize(rule.layers), "layer");
    const std::string otherwise = writer_.name_of(aspect_, uniforms_[other].setting);
    const Cost own = cost_of(rule.layers, rule.value);
    const Cost without = cost_of(rule.layers, other);
    const double error = std::sqrt(without.noise);
    if (without.noise > own.noise && (without.ms < own.ms || error > writer_.max_error_)) {
      return cat(
          layers, ": ", otherwise, " there alone ",
          error > 1 ? "spoils the output." : cat("causes an error of ≈", tuned_error_text(error), '.'));
    }
    if (own.ms >= without.ms) return cat(layers, ": it spares conversions to and from ", otherwise, '.');
    return cat(layers, ": ", time_text(own.ms, true), ", against ", time_text(without.ms, true), ' ',
               aspect_.preposition, ' ', otherwise, '.');
  }

 private:
  struct Cost {
    double ms = 0;
    double noise = 0;
  };

  size_t value_of(size_t uniform) const {
    const auto spell = [this](const Uniform& one) { return aspect_.spell(one.setting); };
    return std::ranges::find(uniforms_, spell(uniforms_[uniform]), spell) - uniforms_.begin();
  }

  /// The uniform that differs from the layer's choice only in having that value.
  std::optional<size_t> with_value(size_t layer, size_t value) const {
    Setting setting = uniforms_[choices_[layer]].setting;
    aspect_.copy(uniforms_[value].setting, setting);
    const auto found = std::ranges::find(uniforms_, setting, &Uniform::setting);
    return found == uniforms_.end() ? std::nullopt : std::optional<size_t>(found - uniforms_.begin());
  }

  Cost cost_of(const std::vector<size_t>& layers, size_t value) const {
    std::map<size_t, std::vector<double>> noises;
    Cost cost;
    for (const size_t layer : layers) {
      const size_t uniform = with_value(layer, value).value_or(value);
      if (!noises.contains(uniform)) noises[uniform] = estimates_.noises(uniform);
      cost.ms += uniforms_[uniform].timing.layers_ms[layer];
      cost.noise += noises[uniform][layer];
    }
    return cost;
  }

  const RuleWriter& writer_;
  const Aspect& aspect_;
  const LayerEstimates& estimates_;
  const std::vector<Uniform>& uniforms_;
  const std::vector<size_t>& choices_;
};

RuleWriter::RuleWriter(const Origins& origins, const std::vector<Layer>& layers, const TuneRequest& request)
    : lister_(origins, layers), max_error_(request.max_error) {
  ModelOptions kept = request.model;
  given_ = {std::exchange(kept.device, VirtualDevice::host()),
            take_default(kept.offloads).value_or(OffloadRule{}).backend,
            take_default(kept.precisions).value_or(PrecisionRule{}).precision};
  kept.calibration_samples.reset();
  kept_ = rules_of(kept, kGivenReason);
}

std::string RuleWriter::name_of(const Aspect& aspect, const Setting& setting) const {
  const std::string name = aspect.spell(setting);
  return to_string(Precision::Saved) == name && is_saved_float32_ ? to_string(Precision::Float32) : name;
}

void RuleWriter::add_rule(std::vector<TunedRule>& rules, const Aspect& aspect, const std::string& glob,
                          const Setting& setting, const std::string& reason) const {
  const std::string value = aspect.spell(setting);
  if (!glob.empty()) {
    rules.push_back({aspect.scope_option, cat(glob, '=', name_of(aspect, setting)), reason});
  } else if (value != aspect.spell({})) {
    rules.push_back({aspect.whole_option, value, value == aspect.spell(given_) ? kGivenReason : reason});
  }
}

std::vector<TunedRule> RuleWriter::with_kept(std::vector<TunedRule> rules) const {
  rules.insert(rules.end(), kept_.begin(), kept_.end());
  return rules;
}

std::vector<TunedRule> RuleWriter::for_uniform(const Setting& setting) const {
  std::vector<TunedRule> rules;
  for (const Aspect& aspect : aspects()) add_rule(rules, aspect, "", setting, "");
  return with_kept(std::move(rules));
}

std::vector<TunedRule> RuleWriter::for_probe(const LayerEstimates& estimates, size_t uniform,
                                             const NoiseShares::Part& part) const {
  const Setting& probed = estimates.uniforms()[uniform].setting;
  const std::array settings{Setting{probed.device, probed.backend, estimates.exact().setting.precision},
                            probed};
  std::vector<Wish> wishes;
  for (size_t layer = 0; layer < estimates.exact().forms.size(); ++layer) {
    const size_t chosen = layer >= part.begin && layer < part.end ? 1 : 0;
    wishes.push_back({chosen, {estimates.shares(uniform).is_changed(layer) ? chosen : 1 - chosen}});
  }
  std::vector<TunedRule> rules;
  for (const Aspect& aspect : std::span(aspects()).first(aspects().size() - 1))
    add_rule(rules, aspect, "", probed, "");
  // Each layer may need a rule of its own, and another after its parent's.
  for (const ListedRule& rule :
       lister_.list(wishes, (2 * wishes.size()) + 1).value_or(std::vector<ListedRule>()))
    add_rule(rules, aspects().back(), rule.glob, settings[rule.value], "");
  return with_kept(std::move(rules));
}

std::optional<std::vector<TunedRule>> RuleWriter::for_mix(const LayerEstimates& estimates,
                                                          const std::vector<size_t>& choices) const {
  std::vector<TunedRule> rules;
  for (const Aspect& aspect : aspects()) {
    const Reasons reasons(*this, aspect, estimates, choices);
    const std::optional<std::vector<ListedRule>> listed = lister_.list(reasons.wishes(), kMostRules);
    if (!listed) return std::nullopt;
    for (const ListedRule& rule : *listed)
      add_rule(rules, aspect, rule.glob, estimates.uniforms()[rule.value].setting, reasons.reason_for(rule));
  }
  return rules.size() <= kMostRules ? std::optional(with_kept(std::move(rules))) : std::nullopt;
}

}  // namespace spanlight::tuning
