// Reads a Python pickle as plain data. Nothing that it names is ever looked up or called.
#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "importer/formats/container/bytes.h"

namespace spanlight::formats {

/// Values may share parts and form cycles.
struct PickleValue {
  enum class Kind : uint8_t {
    /// None, and what no reader needs: real numbers and very long integers.
    Other,
    Integer,
    /// A string or bytes.
    Text,
    /// A tuple, list or set.
    Sequence,
    Dictionary,
    /// A class or function, named by `text`: `torch._utils._rebuild_tensor_v2`.
    Global,
    /// What Python would get by calling `text` on `items`, and then giving it `entries` and `state`.
    Call,
    /// A reference to something outside the pickle, described by `items`.
    Persistent,
  };

  Kind kind = Kind::Other;
  int64_t value = 0;
  std::string text;
  std::vector<const PickleValue*> items;
  std::vector<std::pair<const PickleValue*, const PickleValue*>> entries;
  const PickleValue* state = nullptr;

  // Each throws `Damaged` where the value is of another form.
  const PickleValue& item(size_t index) const;
  int64_t integer() const;
  std::vector<int64_t> integers() const;

  /// The entry with this string as its key, or null.
  const PickleValue* find(std::string_view key) const;
};

class Pickle {
 public:
  explicit Pickle(std::string_view bytes);
  /// Reads one pickle, and leaves the cursor after it.
  explicit Pickle(Cursor& cursor);
  Pickle(const Pickle&) = delete;
  Pickle& operator=(const Pickle&) = delete;

  const PickleValue& root() const { return *root_; }
  const std::deque<PickleValue>& values() const { return values_; }

 private:
  std::deque<PickleValue> values_;
  const PickleValue* root_ = nullptr;
};

}  // namespace spanlight::formats
