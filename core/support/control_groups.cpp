#include "core/support/control_groups.h"

#include <algorithm>
#include <fstream>

#include "core/support/text.h"

namespace spanlight {

std::vector<ControlGroup> control_groups(const std::string& controller, const std::string& root) {
  std::vector<ControlGroup> groups;
  std::ifstream lines(root + "/proc/self/cgroup");
  // A line is `NUMBER:CONTROLLERS:PATH`, where version 2 names no controller.
  for (std::string number, controllers, path; std::getline(lines, number, ':') &&
                                              std::getline(lines, controllers, ':') &&
                                              std::getline(lines, path);) {
    const int version = controllers.empty() ? 2 : 1;
    if (version == 1 && std::ranges::count(split(controllers, ','), controller) == 0) continue;
    const std::string mount = cat(root, "/sys/fs/cgroup", version == 1 ? '/' + controller : "");
    for (path += '/'; path.find('/') != std::string::npos;) {
      path.resize(path.rfind('/'));
      groups.push_back({version, mount + path});
    }
  }
  return groups;
}

std::optional<int64_t> number_in(const std::string& path, const std::string& key) {
  std::ifstream file(path);
  for (std::string word; !key.empty() && file >> word && word != key;) {
  }
  int64_t number = 0;
  return file >> number ? std::optional(number) : std::nullopt;
}

}  // namespace spanlight
