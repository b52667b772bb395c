// Compares tensors as lists of numbers.
#pragma once

#include <gtest/gtest.h>

#include <cmath>
#include <vector>

#include "core/ir/tensor.h"

namespace spanlight::test {

using Numbers = std::vector<double>;

inline Numbers numbers_of(const Tensor& tensor) {
  Numbers numbers;
  for (int64_t offset = 0; offset < tensor.type.elements(); ++offset)
    numbers.push_back(tensor.number(offset));
  return numbers;
}

/// NaN and the infinities are close only to themselves.
inline void expect_close(const Numbers& got, const Numbers& wanted) {
  ASSERT_EQ(got.size(), wanted.size());
  for (size_t index = 0; index < got.size(); ++index) {
    if (got[index] == wanted[index] || (std::isnan(got[index]) && std::isnan(wanted[index]))) continue;
    const double tolerance = std::isinf(wanted[index]) ? 0 : 1e-4 * (1 + std::abs(wanted[index]));
    ASSERT_NEAR(got[index], wanted[index], tolerance) << "element " << index;
  }
}

}  // namespace spanlight::test
