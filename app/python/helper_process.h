// Runs one of Spanlight's scripts in the user's Python.
#pragma once

#include <functional>
#include <string>
#include <vector>

namespace spanlight {

using OnHelperLine = std::function<void(const std::string&)>;

struct HelperJob {
  /// Empty for the Python beside Spanlight.
  std::string python;
  /// In `share/spanlight/python`.
  std::string script;
  std::vector<std::string> arguments;
  /// For the sentences of failures: `Exporting`, `exported`.
  std::string doing;
  std::string done;
};

struct HelperResult {
  /// The last that it printed.
  std::string line;
  std::vector<std::string> notes;
};

/// Tells `on_line` each line of progress. Throws with the script's own words where it fails.
HelperResult run_helper(const HelperJob& job, const OnHelperLine& on_line);

/// The file and factory that `example:NAME` stands for. Any other spec stays.
std::string resolve_example(const std::string& spec);

class OwnedDescriptor {
 public:
  /// Throws with `errno` where it is negative.
  explicit OwnedDescriptor(int descriptor);
  OwnedDescriptor(const OwnedDescriptor&) = delete;
  OwnedDescriptor& operator=(const OwnedDescriptor&) = delete;
  ~OwnedDescriptor();

  int get() const { return descriptor_; }

 private:
  int descriptor_;
};

}  // namespace spanlight
