#include "tests/codegen/cuda/stand_in/ptx_machine.h"

#include <algorithm>
#include <cstring>

#include "core/support/error.h"
#include "tests/codegen/cuda/stand_in/ptx_arithmetic.h"
#include "tests/codegen/cuda/stand_in/ptx_warps.h"

namespace spanlight::stand_in {
namespace {

constexpr size_t kCopyBytes = 16;

struct Copy {
  std::byte* to = nullptr;
  std::array<std::byte, kCopyBytes> bytes{};
};

struct Thread {
  std::vector<uint64_t> values;
  size_t next = 0;
  /// The batches that are on their way, and last the one that is still open.
  std::vector<std::vector<Copy>> copies{1};
};

class Block {
 public:
  Block(const PtxCode& code, DeviceMemory& global, size_t shared_bytes) : code_(&code), global_(&global) {
    // It starts as NaN in every float type.
    shared_[kSharedAddress].assign(shared_bytes, std::byte{0xff});
  }

  /// Gives whether the threads stopped at a barrier rather than at their end.
  bool advance(const Routine& routine, std::span<Thread> warp) {
    while (true) {
      for (Thread& thread : warp) advance(routine, thread);
      const Statement& last = routine.statements[warp.front().next - 1];
      const auto is_with_first = [&](const Thread& thread) {
        return last.operation == Operation::Return
                   ? routine.statements[thread.next - 1].operation == last.operation
                   : thread.next == warp.front().next;
      };
      require(std::ranges::all_of(warp, is_with_first),
              "only some threads of a warp reach an instruction for all");
      if (!is_for_warp(last)) return last.operation == Operation::Barrier;
      require(warp.size() == kWarp, "a warp is not whole");
      std::array<std::vector<uint64_t>*, kWarp> values{};
      for (size_t thread = 0; thread < kWarp; ++thread) values.at(thread) = &warp[thread].values;
      execute_in_warp(last, values);
    }
  }

 private:
  static bool is_for_warp(const Statement& statement) {
    return statement.operation == Operation::Shuffle || statement.operation == Operation::Mma;
  }

  /// Until the thread ends, or must wait for others.
  void advance(const Routine& routine, Thread& thread) {
    while (true) {
      const Statement& statement = routine.statements.at(thread.next++);
      if ((thread.values[statement.guard] != 0) == statement.is_guard_negated) continue;
      if (statement.operation == Operation::Barrier || statement.operation == Operation::Return ||
          is_for_warp(statement))
        return;
      if (statement.operation == Operation::Branch) {
        thread.next = routine.labels.at(statement.target);
      } else if (statement.operation >= Operation::StartCopy) {
        execute_in_background(statement, thread);
      } else {
        execute(statement, thread.values);
      }
    }
  }

  /// A copy spoils its destination at once and fills it as late as it may, so that a missing wait or barrier
  /// changes the result.
  void execute_in_background(const Statement& statement, Thread& thread) {
    const auto operand = [&](size_t index) { return thread.values[statement.operands.at(index)]; };
    const auto aligned = [&](DeviceMemory& memory, uint64_t address, size_t bytes) {
      require(statement.offset == 0 && address % kCopyBytes == 0 && bytes % kCopyBytes == 0,
              "a copy is misaligned");
      return locate(memory, address, bytes);
    };
    if (statement.operation == Operation::StartCopy) {
      Copy& copy = thread.copies.back().emplace_back(aligned(shared_, operand(0), kCopyBytes));
      if (operand(3) != 0)
        std::memcpy(copy.bytes.data(), aligned(*global_, operand(1), kCopyBytes), kCopyBytes);
      std::fill_n(copy.to, kCopyBytes, std::byte{0xff});
    } else if (statement.operation == Operation::EndCopies) {
      thread.copies.emplace_back();
    } else if (statement.operation == Operation::AwaitCopies) {
      for (; thread.copies.size() > operand(0) + 1; thread.copies.erase(thread.copies.begin())) {
        for (const Copy& copy : thread.copies.front()) std::ranges::copy(copy.bytes, copy.to);
      }
    } else if (statement.operation == Operation::Prefetch) {
      aligned(*global_, operand(0), static_cast<uint32_t>(operand(1)));
    }
  }

  void execute(const Statement& statement, std::vector<uint64_t>& values) {
    const std::vector<Slot>& slots = statement.operands;
    if (statement.operation == Operation::Load || statement.operation == Operation::Store)
      return access(statement, values);
    if (statement.operation == Operation::Call) return call(statement, values);
    if (statement.operation == Operation::Pack || statement.operation == Operation::Unpack)
      return regroup(statement, values);
    std::array<uint64_t, 4> operands{};
    for (size_t index = 1; index < slots.size(); ++index) operands.at(index - 1) = values[slots[index]];
    values[slots[0]] = evaluate(statement, operands);
  }

  static void regroup(const Statement& statement, std::vector<uint64_t>& values) {
    const std::vector<Slot>& slots = statement.operands;
    const int parts = static_cast<int>(slots.size()) - 1;
    const ScalarType part{'b', statement.type.bits / parts};
    const bool packs = statement.operation == Operation::Pack;
    if (packs) values[slots[0]] = 0;
    for (int index = 0; index < parts; ++index) {
      if (packs) {
        values[slots[0]] |= extended(values[slots[index + 1]], part) << (index * part.bits);
      } else {
        values[slots[index]] = extended(values[slots.back()] >> (index * part.bits), part);
      }
    }
  }

  void call(const Statement& statement, std::vector<uint64_t>& values) {
    const Routine& callee = code_->routines.at(statement.target);
    Thread frame{callee.initial_values};
    for (size_t index = 0; index < callee.parameters.size(); ++index)
      frame.values[callee.parameters[index]] = values[statement.operands.at(index + 1)];
    advance(callee, frame);
    values[statement.operands[0]] = frame.values[kResultSlot];
  }

  void access(const Statement& statement, std::vector<uint64_t>& values) {
    const std::vector<Slot>& slots = statement.operands;
    const bool is_load = statement.operation == Operation::Load;
    const size_t size = statement.type.bits / 8;
    const size_t count = slots.size() - 1;
    const uint64_t address = values[is_load ? slots.back() : slots.front()] + statement.offset;
    require(address % (size * count) == 0, "the address ", address, " is misaligned");
    std::byte* place = locate(statement.is_shared ? shared_ : *global_, address, size * count);
    for (size_t index = 0; index < count; ++index, place += size) {
      if (is_load) {
        uint64_t value = 0;
        std::memcpy(&value, place, size);
        values[slots[index]] = extended(value, statement.type);
      } else {
        std::memcpy(place, &values[slots[index + 1]], size);
      }
    }
  }

  const PtxCode* code_;
  DeviceMemory* global_;
  DeviceMemory shared_;
};

}  // namespace

std::byte* locate(DeviceMemory& memory, uint64_t address, size_t bytes) {
  const auto found = std::make_reverse_iterator(memory.upper_bound(address));
  if (found == memory.rend() || address - found->first + bytes > found->second.size())
    fail("the address ", address, " is out of bounds");
  return found->second.data() + (address - found->first);
}

void run_launch(const PtxCode& code, const Routine& entry, const std::vector<uint64_t>& arguments,
                unsigned blocks, unsigned threads, unsigned shared_bytes, DeviceMemory& memory) {
  Thread start{entry.initial_values};
  for (size_t index = 0; index < arguments.size(); ++index)
    start.values[entry.parameters[index]] = arguments[index];
  std::vector<Thread> states(threads);
  // The last block goes first, so that a result which counts on their order is wrong.
  for (unsigned number = blocks; number-- > 0;) {
    Block block(code, memory, shared_bytes);
    start.values[kBlockSlot] = number;
    for (unsigned thread = 0; thread < threads; ++thread) {
      states[thread] = start;
      states[thread].values[kThreadSlot] = thread;
    }
    for (unsigned waiting = threads; waiting > 0;) {
      waiting = 0;
      for (size_t first = 0; first < threads; first += kWarp)
        waiting +=
            block.advance(entry, std::span(states).subspan(first, std::min(kWarp, threads - first))) ? 1 : 0;
      const auto is_with_first = [&](const Thread& state) { return state.next == states.front().next; };
      require(waiting == 0 || std::all_of(states.begin(), states.end(), is_with_first),
              "only some threads reach a barrier");
    }
  }
}

}  // namespace spanlight::stand_in
