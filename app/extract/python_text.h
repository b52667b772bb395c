// Spells names, texts and values in Python, so that nothing of a model's becomes code.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <string_view>

#include "core/ir/attribute.h"

namespace spanlight {

/// A string literal on one line.
std::string python_string(const std::string& text);
/// `# text`, on one line.
std::string python_comment(const std::string& text);
/// Of ASCII letters, digits and `_`, and no keyword.
bool is_python_name(std::string_view text);
/// `owner.name`, or the same by `getattr`.
std::string python_member(const std::string& owner, const std::string& name);
std::string python_value(const Attribute& value, const std::function<std::string(Operand)>& name_of);

/// Gives names that differ from each other, and from all that the generated code uses besides.
class PythonNames {
 public:
  /// As near to `wish` as Python allows.
  std::string make(std::string_view wish);

 private:
  std::set<std::string> taken_{"aten", "complex", "float", "getattr", "nn", "self", "torch"};
  /// By a name, the last number that was put after it.
  std::map<std::string, int> counts_;
};

}  // namespace spanlight
