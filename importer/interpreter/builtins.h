// The calls that the interpreter evaluates itself, since they concern no tensor's elements.
#pragma once

#include <optional>
#include <vector>

#include "importer/interpreter/interpreter.h"

namespace spanlight {

struct BuiltinCall {
  Interpreter& interpreter;
  Heap& heap;
  const SourceNode& node;
  /// In order, with containers still shared.
  Attribute::List arguments;
  Attribute none;

  /// None where it is left out.
  const Attribute& operator[](size_t index) const {
    return index < arguments.size() ? arguments[index] : none;
  }
  /// Gives up where it is known only at run time.
  int64_t integer(size_t index) const;
  /// Whether it is a list, a tuple or a dict.
  bool is_container(size_t index) const;
  Attribute list(Attribute::List items) const;
  /// Throws where `added` more items are too many, for a list of `size` or for the conversion as a whole.
  void check_growth(uint64_t size, uint64_t added) const;
};

/// The one return, or for an op that unpacks, the list of them. Absent where the call is another overload,
/// which a converter handles.
using BuiltinResult = std::optional<Attribute>;

struct Builtin {
  /// Separated by spaces.
  const char* names;
  BuiltinResult (*evaluate)(BuiltinCall&);
};

std::vector<Builtin> assertion_builtins();
std::vector<Builtin> container_builtins();
std::vector<Builtin> query_builtins();

/// As Python's `str`.
std::string python_text(const Heap& heap, const Attribute& value);

}  // namespace spanlight
