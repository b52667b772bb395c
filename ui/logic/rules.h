// The user's rules for placement, offload and passes, and their history.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/protocol/messages.h"
#include "ui/logic/selection.h"

namespace spanlight::ui {

enum class RuleKind : uint8_t { Device, Backend };

/// Texts as on the command line. The last rule of a list that covers a layer wins.
struct Rules {
  std::string device = "cpu:0";
  std::vector<std::string> placements;
  std::vector<std::string> offloads;
  int optimization = 2;
  std::vector<std::string> disabled_passes;

  static Rules of(const ModelOptions& options);
  ModelOptions applied_to(ModelOptions options) const;
  std::vector<std::string>& list(RuleKind kind) { return kind == RuleKind::Device ? placements : offloads; }
  const std::vector<std::string>& list(RuleKind kind) const {
    return kind == RuleKind::Device ? placements : offloads;
  }

  /// Replaces any rule for the same glob with one that wins. The empty glob is the whole model, whose rule
  /// is a default that the others override.
  void set(RuleKind kind, const std::string& glob, const std::string& value);
  void remove(const std::string& glob);
  /// What the rule for exactly this glob says.
  std::optional<std::string> find(RuleKind kind, const std::string& glob) const;
  /// Takes `GLOB=DEVICE`, `GLOB=BACKEND`, or either alone. Throws on anything else.
  void add_typed(const std::string& text);
  void switch_pass(const std::string& pass, bool on);
  /// Whether both put each layer on the same device and backend.
  bool places_like(const Rules& other) const;

  friend bool operator==(const Rules&, const Rules&) = default;
};

/// The paths of the layers that a rule for the selection names. An op stands for its home.
std::vector<std::string> globs_of(const Origins& origins, const Selection& selection, const Stage* stage);

class RuleHistory {
 public:
  explicit RuleHistory(Rules first = {}) : states_{std::move(first)} {}

  const Rules& current() const { return states_[position_]; }
  bool can_undo() const { return position_ > 0; }
  bool can_redo() const { return position_ + 1 < states_.size(); }

  RuleHistory changed(Rules rules) const;
  RuleHistory undone() const;
  RuleHistory redone() const;

 private:
  std::vector<Rules> states_;
  size_t position_ = 0;
};

}  // namespace spanlight::ui
