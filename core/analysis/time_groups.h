// Adds up a profile's time by PyTorch op, by module class, or by role across blocks.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/analysis/roles.h"
#include "core/runtime/profile.h"

namespace spanlight {

enum class Grouping : uint8_t { Role, Class, Op };
inline constexpr std::array kGroupings{Grouping::Role, Grouping::Class, Grouping::Op};

/// `role`, `class` or `op`.
std::string to_string(Grouping grouping);

struct TimeGroup {
  /// `layers.*.mlp`, `Linear`, `aten::linear`. A module's ops that lie in none of its layers are `(own)`.
  std::string name;
  /// How many layers or ops of it took time.
  int64_t members = 0;
  double median_ms = 0;
  /// The kernels' floors, shared like their times.
  double floor_ms = 0;
  /// See `Estimates`.
  bool is_estimate = false;
  /// That of the kernels with most of its time.
  Bound bound = Bound::Unknown;
  std::vector<SpanId> spans;
  /// The layers that it holds whole, if it is made of such.
  std::vector<ScopeId> scopes;
  /// For a role with layers within it, what `groups_within` takes.
  std::optional<uint32_t> role;
};

/// The slowest first. They add up to the kernels. Roles are the layers of a block, and those outside blocks.
std::vector<TimeGroup> time_groups(const Origins& origins, const RunReport& profile, Grouping grouping);
/// The roles within one, which is numbered as in `Roles`.
std::vector<TimeGroup> groups_within(const Origins& origins, const RunReport& profile, uint32_t role);

}  // namespace spanlight
