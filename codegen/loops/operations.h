// The arithmetic, memory accesses and variables of the loop IR, as functions of its values. A scalar that
// meets a vector stands for every lane.
#pragma once

#include <string>
#include <vector>

#include "codegen/loops/builder.h"

namespace spanlight::codegen {

/// Any arithmetic or comparison.
Expr apply(Opcode opcode, const std::vector<Expr>& operands);
Expr call(std::string function, const std::vector<Expr>& operands);
Expr splat(Expr x, int64_t lanes);
Expr slice(Expr x, int64_t first, int64_t lanes);
/// Fills each run of `run` lanes with the one at `place` in it. Only for a CPU.
Expr spread(Expr x, int64_t run, int64_t place);
/// Lanes of `x` and of `y` in turn, from the lane `first` of each on. Only for a CPU.
Expr zip(Expr x, Expr y, int64_t first);
/// Exchanges rows and columns of a square, whose rows are the vectors. Only for a CPU.
std::vector<Expr> transposed(std::vector<Expr> rows);
Expr any(Expr condition);
Expr cast(Expr x, DType dtype);
Expr bitcast(Expr x, DType dtype);
Expr select(Expr condition, Expr yes, Expr no);

Expr operator+(Expr x, Expr y);
Expr operator*(Expr x, Expr y);
Expr operator&(Expr x, Expr y);
inline Expr operator-(Expr x, Expr y) { return apply(Opcode::Subtract, {x, y}); }
inline Expr operator/(Expr x, Expr y) { return apply(Opcode::Divide, {x, y}); }
inline Expr operator|(Expr x, Expr y) { return apply(Opcode::Or, {x, y}); }
inline Expr operator<(Expr x, Expr y) { return apply(Opcode::Less, {x, y}); }
inline Expr operator<=(Expr x, Expr y) { return apply(Opcode::LessEqual, {x, y}); }
inline Expr operator<<(Expr x, int count) { return apply(Opcode::ShiftLeft, {x, x.like(count)}); }
inline Expr operator>>(Expr x, int count) { return apply(Opcode::ShiftRight, {x, x.like(count)}); }
inline Expr equal(Expr x, Expr y) { return apply(Opcode::Equal, {x, y}); }
inline Expr differ(Expr x, Expr y) { return apply(Opcode::NotEqual, {x, y}); }
inline Expr is_nan(Expr x) { return differ(x, x); }
Expr operator!(Expr condition);
/// `x * y + z`
Expr multiply_add(Expr x, Expr y, Expr z);
/// NaN wins.
Expr minimum(Expr x, Expr y);
Expr maximum(Expr x, Expr y);

/// The address of the element at an index that does not vary.
Expr offset(Expr pointer, const Index& index);
/// A scalar where the index does not vary, a vector load where it is consecutive, and otherwise a gather.
Expr load(Expr pointer, const Index& index, Expr mask);
Expr load(Expr pointer, const Index& index);
/// So many int32 words of narrower elements, from the element at an index that does not vary. Not for OpenCL.
Expr load_words(Expr pointer, const Index& index, int64_t lanes);
Expr load_words(Expr pointer, const Index& index, int64_t lanes, Expr mask);
void store_words(Expr pointer, const Index& index, Expr words);
/// Where the index does not vary, as along an axis of one element, it stores the first lane.
void store(Expr pointer, const Index& index, Expr value, Expr mask);
void store(Expr pointer, const Index& index, Expr value);
void prefetch(Expr pointer, const Index& index, int cache_level);
void pin(const std::vector<Expr>& vectors);
/// On a CPU, the task whose work the phase's `task` finds in kept buffers; -1 where there is none.
Index previous_task(ProgramBuilder& builder, const Index& task);

/// A value that changes, meant for a register.
class Variable {
 public:
  Variable(Expr initial, int64_t lanes);
  Expr get() const;
  void set(Expr value) const;

 private:
  Expr slot_;
};

}  // namespace spanlight::codegen
