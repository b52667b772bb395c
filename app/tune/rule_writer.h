// Spells settings for layers as rules, each with its reason.
#pragma once

#include <optional>
#include <vector>

#include "app/tune/estimates.h"
#include "app/tune/rule_list.h"
#include "core/protocol/tune.h"

namespace spanlight::tuning {

inline constexpr const char* kGivenReason = "You gave it.";

/// The user's rules for the whole model make way. All their others follow those that it writes, and so win.
class RuleWriter {
 public:
  RuleWriter(const Origins& origins, const std::vector<Layer>& layers, const TuneRequest& request);

  /// What the user's rules for the whole model say.
  const Setting& given_setting() const { return given_; }
  /// Has exceptions say `float32`, which is plainer.
  void note_that_saved_is_float32() { is_saved_float32_ = true; }

  std::vector<TunedRule> for_uniform(const Setting& setting) const;
  /// The layers of `part` take a uniform's precision, and all others the exact one.
  std::vector<TunedRule> for_probe(const LayerEstimates& estimates, size_t uniform,
                                   const NoiseShares::Part& part) const;
  /// Absent where they would be too many to read.
  std::optional<std::vector<TunedRule>> for_mix(const LayerEstimates& estimates,
                                                const std::vector<size_t>& choices) const;

 private:
  struct Aspect;
  class Reasons;

  static const std::vector<Aspect>& aspects();
  std::string name_of(const Aspect& aspect, const Setting& setting) const;
  void add_rule(std::vector<TunedRule>& rules, const Aspect& aspect, const std::string& glob,
                const Setting& setting, const std::string& reason) const;
  std::vector<TunedRule> with_kept(std::vector<TunedRule> rules) const;

  RuleLister lister_;
  double max_error_;
  Setting given_;
  std::vector<TunedRule> kept_;
  bool is_saved_float32_ = false;
};

}  // namespace spanlight::tuning
