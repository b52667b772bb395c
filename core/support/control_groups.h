// Finds the control groups that limit this process, and reads their numbers.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace spanlight {

struct ControlGroup {
  /// 1 or 2, which name their files differently.
  int version = 2;
  std::string folder;
};

/// This process's group for `controller`, such as `cpu`, and each group around it: all their limits hold. In
/// a container only the outer folders may exist. `root` holds `proc` and `sys`.
std::vector<ControlGroup> control_groups(const std::string& controller, const std::string& root);

/// The number after `key`, or without one the file's first word. A limit of `max` is absent.
std::optional<int64_t> number_in(const std::string& path, const std::string& key = "");

}  // namespace spanlight
