// Which sums of a register tile may come from paired terms, and which must be plain.
#pragma once

#include "codegen/schedule/cpu/product_block.h"

namespace spanlight::codegen {

/// A tile whose sums lie row by row from the element `first` of `sums` on.
class PairedTile {
 public:
  PairedTile(ProgramBuilder& builder, const Product& product, const Blocking& blocking, ProductTile tile,
             Expr sums, Index first);

  /// Whether all its rows and columns allow pairs.
  Expr can_pair() const;
  /// Takes the excess off the finished sums. Tells whether any is in doubt, and leaves a NaN for each of
  /// those.
  Expr settle() const;
  /// Replaces them by the plain sums that lie from `plain` on.
  void mend(const Index& plain) const;

 private:
  using SumBody = std::function<void(const Index& row, const Index& place, const Index& column, Expr mask)>;

  Index column_of(int64_t vector) const;
  Expr is_inside(const Index& column) const;
  void for_each_vector(const SumBody& body) const;

  ProgramBuilder* builder_;
  const Product* product_;
  const Blocking* blocking_;
  ProductTile tile_;
  Expr sums_;
  Index first_;
};

}  // namespace spanlight::codegen
