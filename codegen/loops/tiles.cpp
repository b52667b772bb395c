#include "codegen/loops/tiles.h"

#include "codegen/loops/dot.h"
#include "codegen/loops/operations.h"
#include "core/support/error.h"

namespace spanlight::codegen {
namespace {

constexpr int64_t kWordBytes = 4;

}  // namespace

TileRegisters::TileRegisters(ProgramBuilder& builder, const std::array<Extent, kCount>& extents,
                             bool is_emulated)
    : builder_(&builder), extents_(extents) {
  std::vector<Expr> operands;
  for (const auto& [rows, words] : extents) {
    require(rows <= kSide && words <= kSide && (rows == 0) == (words == 0), "A tile cannot have ", rows,
            " rows of ", words, " words");
    operands.insert(operands.end(), {builder.integer(rows), builder.integer(words * kWordBytes)});
  }
  if (is_emulated) {
    memory_ = builder.allocate({"tiles", AddressSpace::Private, DType::Int32, kCount * kSide * kSide});
  } else {
    append(TileOperation::Configure, operands);
  }
}

void TileRegisters::append(TileOperation operation, const std::vector<Expr>& operands) const {
  static constexpr std::array kNames{"ldtilecfg", "tilezero",  "tileloadd",  "tilestored",
                                     "tdpbusd",   "tdpbf16ps", "tilerelease"};
  Instruction instruction{.opcode = Opcode::Tile,
                          .integer = static_cast<int64_t>(operation),
                          .name = kNames.at(static_cast<size_t>(operation))};
  for (const Expr operand : operands) instruction.operands.push_back(operand.id());
  builder_->append(std::move(instruction));
}

void TileRegisters::zero(size_t tile) const {
  if (!memory_) return append(TileOperation::Zero, {number(tile)});
  builder_->loop(0, kSide, [&](const Index& row) {
    codegen::store(*memory_, place(tile, row) + builder_->lane(kSide), memory_->like(0));
  });
}

void TileRegisters::load(size_t tile, Expr buffer, const Index& start, int64_t pitch) const {
  const int64_t element_bytes = size_of(buffer.dtype());
  if (!memory_)
    return append(TileOperation::Load,
                  {number(tile), offset(buffer, start), builder_->integer(pitch * element_bytes)});
  builder_->loop(0, extents_.at(tile).rows, [&](const Index& row) {
    builder_->loop(0, extents_.at(tile).words, [&](const Index& word) {
      const Index element = start + (row * pitch) + (word * (kWordBytes / element_bytes));
      codegen::store(*memory_, place(tile, row) + word, load_words(buffer, element, 1));
    });
  });
}

void TileRegisters::store(size_t tile, Expr buffer, const Index& start, int64_t pitch) const {
  if (!memory_)
    return append(TileOperation::Store,
                  {number(tile), offset(buffer, start), builder_->integer(pitch * kWordBytes)});
  builder_->loop(0, extents_.at(tile).rows, [&](const Index& row) {
    const Index lane = builder_->lane(kSide);
    const Expr words = codegen::load(*memory_, place(tile, row) + lane);
    codegen::store(buffer, start + (row * pitch) + lane, bitcast(words, buffer.dtype()),
                   builder_->less(lane, extents_.at(tile).words));
  });
}

void TileRegisters::dot(size_t sums, size_t left, size_t right, DType sum_dtype) const {
  const Extent& result = extents_.at(sums);
  const int64_t depth = extents_.at(left).words;
  require(result.rows > 0 && result.rows == extents_.at(left).rows &&
              result.words == extents_.at(right).words && depth == extents_.at(right).rows && sums != left &&
              sums != right && left != right,
          "The tiles ", sums, ", ", left, " and ", right, " make no product");
  if (!memory_)
    return append(is_float(sum_dtype) ? TileOperation::DotBFloat16 : TileOperation::DotBytes,
                  {number(sums), number(left), number(right)});
  const Index lane = builder_->lane(kSide);
  builder_->loop(0, result.rows, [&](const Index& row) {
    builder_->loop(0, depth, [&](const Index& step) {
      const Expr before = bitcast(codegen::load(*memory_, place(sums, row) + lane), sum_dtype);
      const Expr word = codegen::load(*memory_, place(left, row) + step);
      const Expr after =
          dot_words(MicroKernel::Portable, before, word, codegen::load(*memory_, place(right, step) + lane));
      codegen::store(*memory_, place(sums, row) + lane, bitcast(after, DType::Int32));
    });
  });
}

void TileRegisters::release() const {
  if (!memory_) append(TileOperation::Release, {});
}

}  // namespace spanlight::codegen
