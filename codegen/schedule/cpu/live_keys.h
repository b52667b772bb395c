// Finds at run time which keys a mask leaves to a block of queries, so that attention reads no others.
#pragma once

#include "codegen/schedule/common/attention_mask.h"

namespace spanlight::codegen {

/// The keys from `begin` up to `end`. It may be empty.
struct KeyRange {
  Index begin;
  Index end;
};

class LiveKeys {
 public:
  /// The queries are cut into `blocks` equal portions. Where there is a mask, this adds a phase that reads
  /// it.
  LiveKeys(KernelWriter& writer, const Node& scoring, const Node& softmax, int64_t blocks, int64_t lanes);

  /// Whether the ranges differ along that axis of the scores.
  bool varies_along(int64_t axis) const { return shape_[axis] > 1; }
  /// From the first to the last key that any query of the block sees. `head` has the scores' leading axes.
  KeyRange of(const Coordinates& head, const Index& block) const;

 private:
  void find_range(const Index& task) const;

  KernelWriter* writer_;
  AttentionMask mask_;
  int64_t keys_;
  int64_t lanes_;
  /// The mask's.
  Shape shape_;
  /// Its leading axes, and then its blocks.
  Shape tasks_;
  size_t ranges_ = 0;
};

}  // namespace spanlight::codegen
