// Reads a weight of any size piece by piece, so that only the piece at hand is in memory.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "core/ir/tensor.h"
#include "importer/formats/stored_view.h"

namespace spanlight {

/// False for a weight that was saved without its data, or that cannot be read.
bool has_values(const StoredTensor& weight);

/// A mapped page counts as the process's memory once it is read. So the pages of a piece are given back when
/// the next is read.
class WeightReader {
 public:
  static constexpr int64_t kPieceElements = int64_t{1} << 20U;

  explicit WeightReader(const StoredTensor& weight);
  WeightReader(const WeightReader&) = delete;
  WeightReader& operator=(const WeightReader&) = delete;
  ~WeightReader() { release(); }

  /// Where the two lie alike in their files, such as both transposed, they are from now on read in that
  /// order. Reading across the rows of a file would touch all its pages for each piece.
  void follow_storage_with(WeightReader& other);

  /// The elements from `first` on, in row-major order. They last until the next call.
  std::string_view bytes(int64_t first, int64_t count);
  /// A complex element gives its two parts.
  std::span<const double> numbers(int64_t first, int64_t count);

 private:
  void release();

  formats::View view_;
  formats::Bytes storage_;
  /// The part of the storage that was read last.
  std::string_view touched_;
  std::string gathered_;
  std::vector<double> numbers_;
};

/// False where it has no values. It reads little of a weight that is not.
bool is_all_zeros(const StoredTensor& weight);

/// Of its type and all its values.
uint64_t hash_values(const StoredTensor& weight);

}  // namespace spanlight
