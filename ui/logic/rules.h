// Reads and edits the rules among a model's options, and keeps their history.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/options/options.h"
#include "core/target/backend_info.h"
#include "ui/logic/colouring.h"
#include "ui/logic/selection.h"

namespace spanlight::ui {

/// A rule of any kind that gives some scopes a value. The empty glob is the whole model.
struct ScopeRule {
  std::string glob;
  /// As the command line spells it.
  std::string value;
  friend bool operator==(const ScopeRule&, const ScopeRule&) = default;
};

/// A value that a menu offers.
struct RuleChoice {
  std::string value;
  std::string remark;
  std::string tooltip;
};

/// One list of rules in ModelOptions. The menu, the list of rules, typed rules and the comparison of runs all
/// go by `rule_kinds()`, so a new kind is one more row there.
struct RuleKind {
  /// The list's key in `option_table()`.
  std::string_view key;
  /// The key of the option that holds the whole model's value. Without one, that is the list's first rule.
  std::string_view default_key;
  /// The value that needs no such first rule.
  std::string_view implied_value;
  /// A menu's heading, before and after the layer's name: `Place`, `on`.
  std::string_view verb;
  std::string_view preposition;
  /// Stands in a menu while there are no choices.
  std::string_view placeholder;
  /// The colouring that shows what such rules do.
  ColourBy colouring = ColourBy::Placement;
  /// In order. The last that covers a layer wins.
  std::vector<ScopeRule> (*read)(const ModelOptions& options) = nullptr;
  std::vector<RuleChoice> (*choices)(std::span<const BackendInfo> backends,
                                     std::span<const DeviceStatus> devices) = nullptr;
};

std::span<const RuleKind> rule_kinds();

/// Replaces the whole list.
void write_rules(ModelOptions& options, const RuleKind& kind, const std::vector<ScopeRule>& rules);
/// Replaces any rule for the same glob with one that wins. The whole model's rule is a default, which the
/// others override.
void set_rule(ModelOptions& options, const RuleKind& kind, const ScopeRule& rule);
/// Of every kind.
void remove_rules(ModelOptions& options, const std::string& glob);
/// What the rule for exactly this glob says.
std::optional<std::string> find_rule(const ModelOptions& options, const RuleKind& kind,
                                     const std::string& glob);
/// Takes `GLOB=VALUE` or a value alone, of whichever kind knows the value. Throws where none does.
void add_typed_rule(ModelOptions& options, const std::string& text, std::span<const BackendInfo> backends);
void switch_pass(ModelOptions& options, const std::string& pass, bool on);

/// The rules of every kind as the command line spells them, with any default that the user has changed.
std::vector<std::string> scope_rule_texts(const ModelOptions& options);
/// The colouring in which a change of rules is seen. It is `current` where that shows it, or no rule changed.
ColourBy colouring_after(const ModelOptions& before, const ModelOptions& after, ColourBy current);
/// The globs of the rules that only one of the two has.
std::vector<std::string> changed_globs(const ModelOptions& before, const ModelOptions& after);

/// The paths of the layers that a rule for the selection names. An op stands for its home.
std::vector<std::string> globs_of(const Origins& origins, const Selection& selection,
                                  const StageIndex* stage);

class RuleHistory {
 public:
  explicit RuleHistory(ModelOptions first = {}) : states_{std::move(first)} {}

  const ModelOptions& current() const { return states_[position_]; }
  bool can_undo() const { return position_ > 0; }
  bool can_redo() const { return position_ + 1 < states_.size(); }

  RuleHistory changed(ModelOptions options) const;
  RuleHistory undone() const;
  RuleHistory redone() const;

 private:
  std::vector<ModelOptions> states_;
  size_t position_ = 0;
};

}  // namespace spanlight::ui
