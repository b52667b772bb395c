// Calls the real executable as a script would, and gives its files a place.
#pragma once

#include <string>
#include <vector>

#include "core/options/options.h"
#include "core/protocol/json.h"
#include "tests/support/rule_texts.h"

namespace spanlight::test {

struct Outcome {
  int status = 0;
  std::string out;
  std::string err;

  Json json() const;
};

/// Runs in the folder of `command_models`. `prefix` comes before the program: variables, or `COMMAND &&`.
Outcome spanlight(const std::string& arguments, const std::string& prefix = "");

/// A path in a folder that is removed when the tests end.
std::string scratch(const std::string& name);

/// Reads a file and removes it.
std::string take_file(const std::string& path);

/// A file of `session_models`.
std::string session_model(const std::string& name);

/// A file of `precision_models`, and one of its models under rules as the command line spells them.
std::string precision_file(const std::string& name);
ModelOptions precision_model(const std::string& name, const std::vector<std::string>& rules = {});

}  // namespace spanlight::test
