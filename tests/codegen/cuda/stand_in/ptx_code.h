// Reads the PTX that LLVM writes into a form that can be interpreted.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace spanlight::stand_in {

// clang-format off
enum class Operation : uint8_t {
  Move, Pack, Unpack, Load, Store, Branch, Call, Return, Barrier, Convert, Compare, Select,
  Add, Subtract, Multiply, MultiplyAdd, Divide, Remainder, Negate, Abs, Min, Max, Root, Reciprocal, CopySign,
  And, Or, Xor, Not, ShiftLeft, ShiftRight, FunnelLeft, FunnelRight, ExtractBits, InsertBits, Permute,
  Shuffle, Mma, StartCopy, EndCopies, AwaitCopies, Prefetch, AwaitLaunch, ReleaseLaunch,
};
// clang-format on

struct ScalarType {
  /// `s`, `u`, `b` or `f`. A predicate is one unsigned bit.
  char kind = 'b';
  int bits = 0;
};

/// The outcomes of a comparison, as bits.
enum Order : uint8_t { kLess = 1, kEqual = 2, kGreater = 4, kUnordered = 8 };

/// An index into a thread's values. Registers, parameters, immediates and symbols each have one.
using Slot = size_t;

struct Statement {
  Operation operation = Operation::Move;
  ScalarType type;
  /// Of a conversion's operand.
  ScalarType source;
  /// The orders for which a comparison holds.
  int orders = 0;
  /// The second letter of a rounding to a whole number: `n`, `z`, `m` or `p`.
  char rounding = 0;
  bool is_wide = false;
  bool is_high = false;
  bool is_shared = false;
  Slot guard = 0;
  bool is_guard_negated = false;
  /// In the order of the text, with lists spread out.
  std::vector<Slot> operands;
  int64_t offset = 0;
  /// A label or a function, or all the modifiers of an mma.
  std::string target;
};

inline constexpr Slot kTrueSlot = 0;
inline constexpr Slot kThreadSlot = 1;
inline constexpr Slot kBlockSlot = 2;
inline constexpr Slot kResultSlot = 3;
/// Of the one array of shared memory, whose size comes with the launch.
inline constexpr uint64_t kSharedAddress = 512;

struct Routine {
  bool is_entry = false;
  int64_t required_threads = 0;
  /// The most that a launch may ask for, until the host says otherwise.
  int64_t most_shared_bytes = int64_t{48} * 1024;
  std::vector<Slot> parameters;
  std::vector<uint64_t> initial_values{1, 0, 0, 0};
  std::vector<Statement> statements;
  std::map<std::string, size_t> labels;
};

struct PtxCode {
  int architecture = 0;
  std::map<std::string, Routine> routines;
};

/// Throws on whatever it does not know.
PtxCode read_ptx(const std::string& text);

}  // namespace spanlight::stand_in
