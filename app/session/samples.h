// Several values for each of a model's inputs, of which only one sample at a time is in memory.
#pragma once

#include <algorithm>
#include <functional>
#include <vector>

#include "core/ir/tensor.h"

namespace spanlight {

/// Copies share their file, and so are for one thread. A compressed file is quickest to read in order.
class Samples {
 public:
  /// Gives a tensor for each input.
  using Reader = std::function<std::vector<Tensor>(size_t sample)>;

  Samples() = default;
  Samples(size_t count, Reader read) : count_(count), read_(std::move(read)) {}
  explicit Samples(std::vector<Tensor> only)
      : Samples(1, [inputs = std::move(only)](size_t) { return inputs; }) {}

  size_t size() const { return count_; }
  bool empty() const { return count_ == 0; }
  /// Throws where the file turns out to be damaged, or a value does not fit its input.
  std::vector<Tensor> operator[](size_t sample) const { return read_(sample); }
  /// All of them where there are fewer.
  Samples first(size_t count) const { return {std::min(count, count_), read_}; }
  Samples part(size_t start, size_t count) const {
    return {count, [read = read_, start](size_t sample) { return read(start + sample); }};
  }

 private:
  size_t count_ = 0;
  Reader read_;
};

}  // namespace spanlight
