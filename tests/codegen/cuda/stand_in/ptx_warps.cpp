// The fragments of mma are laid out here as NVIDIA's CUTLASS states them in its MMA traits: by a stride for
// each digit of a thread's and of a value's number, in a matrix whose rows are innermost. The compiler
// follows the PTX manual's formulas instead, so the two do not share a misreading.
#include "tests/codegen/cuda/stand_in/ptx_warps.h"

#include <array>
#include <bit>

#include "core/support/error.h"

namespace spanlight::stand_in {
namespace {

using Warp = std::span<std::vector<uint64_t>* const, kWarp>;

struct Fragment {
  /// Of the thread's number modulo 4. Its number over 4 has the stride 1.
  int thread_stride = 0;
  /// Of the bits of the value's number, from the lowest.
  std::vector<int> value_strides;

  int values() const { return 1 << value_strides.size(); }

  int position(int thread, int value) const {
    int position = (thread % 4 * thread_stride) + (thread / 4);
    for (size_t bit = 0; bit < value_strides.size(); ++bit)
      position += (value >> bit) % 2 * value_strides[bit];
    return position;
  }
};

struct Layouts {
  int rows = 0;
  int depth = 0;
  /// Rows by depth, columns by depth, and rows by columns.
  Fragment left;
  Fragment right;
  Fragment sums;
};

const Layouts& layouts_of(const std::string& shape) {
  static const Fragment sums{32, {16, 8}};
  static const std::map<std::string, Layouts> all{
      {"m16n8k8", {16, 8, sums, {16, {8}}, sums}},
      {"m16n8k8.tf32", {16, 8, {16, {8, 64}}, {8, {32}}, sums}},
      {"m16n8k16", {16, 16, {32, {16, 8, 128}}, {16, {8, 64}}, sums}},
      {"m8n8k16", {8, 16, {32, {8, 16}}, {32, {8, 16}}, {16, {8}}}},
      {"m16n8k32", {16, 32, {64, {16, 32, 8, 256}}, {32, {8, 16, 128}}, sums}}};
  return all.at(shape);
}

int bits_of(const std::string& type) { return std::stoi(type.substr(type.find_first_of("0123456789"))); }

double decoded(uint32_t bits, const std::string& type) {
  if (type == "f16") return std::bit_cast<_Float16>(static_cast<uint16_t>(bits));
  if (type == "bf16") return std::bit_cast<float>(bits << 16U);
  if (type == "f32") return std::bit_cast<float>(bits);
  if (type == "tf32") return std::bit_cast<float>(bits & 0xffffe000U);
  if (type == "u8") return static_cast<uint8_t>(bits);
  return type == "s8" ? static_cast<int8_t>(bits) : static_cast<int32_t>(bits);
}

/// Collects a matrix from the registers at `slots`, and moves on past them.
std::vector<double> gather(Warp warp, const Fragment& fragment, const std::string& type, const Slot*& slots) {
  const int bits = bits_of(type);
  const int in_word = 32 / bits;
  std::vector<double> matrix(kWarp * fragment.values());
  for (int thread = 0; thread < std::ssize(warp); ++thread) {
    for (int value = 0; value < fragment.values(); ++value) {
      const uint64_t word = (*warp[thread])[slots[value / in_word]];
      matrix.at(fragment.position(thread, value)) = decoded(word >> (value % in_word * bits), type);
    }
  }
  slots += fragment.values() / in_word;
  return matrix;
}

void multiply(const Statement& statement, Warp warp) {
  constexpr int kColumns = 8;
  // mma.sync.aligned.SHAPE.row.col.RESULT.LEFT.RIGHT.SUMS
  const std::vector<std::string> words = split(statement.target, '.');
  require(words.size() == 10 && words[4] == "row" && words[5] == "col", "unknown instruction ",
          statement.target);
  const Layouts& layouts = layouts_of(words[7] == "tf32" ? words[3] + ".tf32" : words[3]);
  const Slot* slots = statement.operands.data() + layouts.sums.values();
  const std::vector<double> left = gather(warp, layouts.left, words[7], slots);
  const std::vector<double> right = gather(warp, layouts.right, words[8], slots);
  const std::vector<double> sums = gather(warp, layouts.sums, words[9], slots);
  for (int thread = 0; thread < std::ssize(warp); ++thread) {
    for (int value = 0; value < layouts.sums.values(); ++value) {
      const int position = layouts.sums.position(thread, value);
      double sum = sums[position];
      for (int step = 0; step < layouts.depth; ++step)
        sum += left[(step * layouts.rows) + (position % layouts.rows)] *
               right[(step * kColumns) + (position / layouts.rows)];
      (*warp[thread])[statement.operands[value]] = words[6] == "f32"
                                                       ? std::bit_cast<uint32_t>(static_cast<float>(sum))
                                                       : static_cast<uint32_t>(static_cast<int64_t>(sum));
    }
  }
}

void shuffle(const Statement& statement, Warp warp) {
  const std::vector<Slot>& slots = statement.operands;
  std::array<uint64_t, kWarp> results{};
  for (size_t thread = 0; thread < kWarp; ++thread) {
    const std::vector<uint64_t>& values = *warp[thread];
    require(values[slots.at(3)] == kWarp - 1 && static_cast<uint32_t>(values[slots.at(4)]) == ~0U,
            "a shuffle is not of the whole warp");
    results.at(thread) = (*warp[(thread ^ values[slots[2]]) % kWarp])[slots[1]];
  }
  for (size_t thread = 0; thread < kWarp; ++thread) (*warp[thread])[slots[0]] = results.at(thread);
}

}  // namespace

void execute_in_warp(const Statement& statement, Warp warp) {
  (statement.operation == Operation::Mma ? multiply : shuffle)(statement, warp);
}

}  // namespace spanlight::stand_in
