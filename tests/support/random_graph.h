// A seeded graph whose answers are known.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <random>
#include <string>

#include "core/support/text.h"
#include "tests/support/numbers.h"

namespace spanlight::test {

/// Grows a graph of views, maps and products, and works out each value by plain indexing as it goes.
class RandomGraph {
 public:
  explicit RandomGraph(unsigned seed) : generator_(seed) {
    add("input(name=x) : f32[2,3,4,6]", {2, 3, 4, 6},
        [&](const Shape&) { return static_cast<double>(pick(9)) / 4 - 1; });
    while (values_.size() < 14) grow(values_.size() - 1 - pick(std::min<int64_t>(3, std::ssize(values_))));
  }

  std::string text() const { return cat(text_, "return %", values_.size() - 1, ", %", values_.size() - 4); }
  const Numbers& input() const { return values_[0].numbers; }
  const Numbers& output(size_t index) const { return values_[values_.size() - 1 - (3 * index)].numbers; }

 private:
  struct Array {
    Shape shape;
    Numbers numbers;

    double at(const Shape& index) const {
      int64_t offset = 0;
      for (size_t axis = 0; axis < shape.size(); ++axis)
        offset = (offset * shape[axis]) + (index[axis] % shape[axis]);
      return numbers[offset];
    }
  };

  int64_t pick(int64_t count) { return static_cast<int64_t>(generator_() % count); }

  void add(const std::string& op, const Shape& shape, const std::function<double(Shape)>& element) {
    Array array{shape, {}};
    for (int64_t offset = 0; offset < element_count(shape); ++offset) {
      Shape index(shape.size());
      for (int64_t axis = std::ssize(shape) - 1, rest = offset; axis >= 0; rest /= shape[axis--])
        index[axis] = rest % shape[axis];
      array.numbers.push_back(element(index));
    }
    text_ += cat('%', values_.size(), " = ", op, " from layer", values_.size(), '\n');
    values_.push_back(std::move(array));
  }

  void add_transpose(size_t from, const Axes& order) {
    const Array x = values_[from];
    Shape shape;
    for (const int64_t axis : order) shape.push_back(x.shape[axis]);
    add(cat("transpose(%", from, ", order=", order, ')'), shape, [&](const Shape& index) {
      Shape source(index.size());
      for (size_t axis = 0; axis < order.size(); ++axis) source[order[axis]] = index[axis];
      return x.at(source);
    });
  }

  void add_gram_matrix(size_t from) {
    const Array x = values_[from];
    add_transpose(from, {0, 1, 3, 2});
    add(cat("matmul(%", from, ", %", values_.size() - 1, ')'),
        {x.shape[0], x.shape[1], x.shape[2], x.shape[2]}, [&](const Shape& at) {
          double sum = 0;
          for (int64_t k = 0; k < x.shape[3]; ++k)
            sum += x.at({at[0], at[1], at[2], k}) * x.at({at[0], at[1], at[3], k});
          return sum;
        });
    const Array product = values_.back();
    add(cat("softsign(%", values_.size() - 1, ')'), product.shape,
        [&](const Shape& at) { return product.at(at) / (1 + std::abs(product.at(at))); });
  }

  void add_difference_from_mean(size_t from, int64_t axis) {
    const Array x = values_[from];
    Shape kept = x.shape;
    kept[axis] = 1;
    add(cat("mean(%", from, ", axes=[", axis, "], keep=true)"), kept, [&](Shape at) {
      double sum = 0;
      for (; at[axis] < x.shape[axis]; ++at[axis]) sum += x.at(at);
      return sum / static_cast<double>(x.shape[axis]);
    });
    const Array mean = values_.back();
    add(cat("sub(%", from, ", %", values_.size() - 1, ')'), x.shape,
        [&](const Shape& at) { return x.at(at) - mean.at(at); });
  }

  void grow(size_t from) {
    const Array x = values_[from];
    const int64_t axis = pick(4);
    Shape shape = x.shape;
    Axes order{0, 1, 2, 3};
    std::shuffle(order.begin(), order.end(), generator_);
    switch (pick(7)) {
      case 0:
        return add_transpose(from, order);
      case 1:
        return add_gram_matrix(from);
      case 2:
        return add_difference_from_mean(from, axis);
      case 3:
        std::swap(shape[axis], shape[order[0]]);
        return add(cat("reshape(%", from, ", shape=", shape, ')'), shape,
                   [&, next = 0](const Shape&) mutable { return x.numbers[next++]; });
      case 4:
        shape[axis] *= 2;
        return add(cat("concat(%", from, ", %", from, ", axis=", axis, ')'), shape,
                   [&](const Shape& at) { return x.at(at); });
      case 5:
        shape[3] = (shape[3] + 1) / 2;
        return add(cat("slice(%", from, ", start=[0,0,0,0], step=[1,1,1,2], shape=", shape, ')'), shape,
                   [&](const Shape& at) { return x.at({at[0], at[1], at[2], 2 * at[3]}); });
      default:
        return add(cat("max_pool2d(%", from,
                       ", kernel=[1,1], stride=[1,1], padding=[0,0,0,0], dilation=[1,1], ceil_mode=false)"),
                   shape, [&](const Shape& at) { return x.at(at); });
    }
  }

  std::mt19937 generator_;
  std::vector<Array> values_;
  std::string text_;
};

}  // namespace spanlight::test
