#include "importer/formats/container/pickle.h"

#include <unordered_map>

#include "importer/limits.h"

namespace spanlight::formats {
namespace {

using Kind = PickleValue::Kind;
using Items = std::vector<const PickleValue*>;

/// The instructions of protocols 2 to 5, under Python's names for them.
enum class Opcode : uint8_t {
  Mark = '(',
  Stop = '.',
  Pop = '0',
  PopMark = '1',
  Dup = '2',
  BinFloat = 'G',
  BinInt = 'J',
  BinInt1 = 'K',
  BinInt2 = 'M',
  None = 'N',
  BinPersId = 'Q',
  Reduce = 'R',
  BinString = 'T',
  ShortBinString = 'U',
  BinUnicode = 'X',
  Append = 'a',
  Build = 'b',
  Global = 'c',
  Appends = 'e',
  BinGet = 'h',
  LongBinGet = 'j',
  BinPut = 'q',
  LongBinPut = 'r',
  SetItem = 's',
  Tuple = 't',
  SetItems = 'u',
  EmptyDict = '}',
  EmptyList = ']',
  EmptyTuple = ')',
  BinBytes = 'B',
  ShortBinBytes = 'C',
  Proto = 0x80,
  NewObj = 0x81,
  Tuple1 = 0x85,
  Tuple2 = 0x86,
  Tuple3 = 0x87,
  NewTrue = 0x88,
  NewFalse = 0x89,
  Long1 = 0x8A,
  Long4 = 0x8B,
  ShortBinUnicode = 0x8C,
  BinUnicode8 = 0x8D,
  BinBytes8 = 0x8E,
  EmptySet = 0x8F,
  AddItems = 0x90,
  FrozenSet = 0x91,
  NewObjEx = 0x92,
  StackGlobal = 0x93,
  Memoize = 0x94,
  Frame = 0x95,
  ByteArray8 = 0x96,
};

/// The stack machine that a pickle is a program for. Where Python would import or call something, this only
/// records what was named.
class Unpickler {
 public:
  Unpickler(Cursor& cursor, std::deque<PickleValue>& values)
      : cursor_(cursor), start_(cursor.position()), values_(values) {}

  const PickleValue* run() {
    for (uint64_t step = 1;; ++step) {
      limits::kPickleSteps.check(step);
      const auto opcode = static_cast<Opcode>(cursor_.number(1));
      if (opcode == Opcode::Stop) return &top();
      const bool is_known = push_atom(opcode) || build_container(opcode) || build_object(opcode) ||
                            manage_stack_and_memo(opcode);
      if (!is_known) damaged("its pickle has the unknown instruction ", static_cast<int>(opcode));
    }
  }

 private:
  bool push_atom(Opcode opcode) {
    using enum Opcode;
    switch (opcode) {
      case None:
        push(Kind::Other);
        break;
      case BinFloat:
        cursor_.take(8);
        push(Kind::Other);
        break;
      case NewTrue:
        push(Kind::Integer).value = 1;
        break;
      case NewFalse:
        push(Kind::Integer);
        break;
      case BinInt1:
        push(Kind::Integer).value = static_cast<int64_t>(cursor_.number(1));
        break;
      case BinInt2:
        push(Kind::Integer).value = static_cast<int64_t>(cursor_.number(2));
        break;
      case BinInt:
        push_signed(4);
        break;
      case Long1:
        push_signed(cursor_.number(1));
        break;
      case Long4:
        push_signed(cursor_.number(4));
        break;
      case ShortBinString:
      case ShortBinBytes:
      case ShortBinUnicode:
        push_text(1);
        break;
      case BinString:
      case BinBytes:
      case BinUnicode:
        push_text(4);
        break;
      case BinBytes8:
      case BinUnicode8:
      case ByteArray8:
        push_text(8);
        break;
      default:
        return false;
    }
    return true;
  }

  bool build_container(Opcode opcode) {
    using enum Opcode;
    switch (opcode) {
      case EmptyDict:
        push(Kind::Dictionary);
        break;
      case EmptyList:
      case EmptyTuple:
      case EmptySet:
        push(Kind::Sequence);
        break;
      case Tuple1:
        push_sequence(pop(1));
        break;
      case Tuple2:
        push_sequence(pop(2));
        break;
      case Tuple3:
        push_sequence(pop(3));
        break;
      case Tuple:
      case FrozenSet:
        push_sequence(pop_to_mark());
        break;
      case Append:
        add_items(pop(1));
        break;
      case Appends:
      case AddItems:
        add_items(pop_to_mark());
        break;
      case SetItem:
        add_entries(pop(2));
        break;
      case SetItems:
        add_entries(pop_to_mark());
        break;
      default:
        return false;
    }
    return true;
  }

  bool build_object(Opcode opcode) {
    using enum Opcode;
    switch (opcode) {
      case Global: {
        const std::string_view module = cursor_.line();
        push(Kind::Global).text = cat(module, '.', cursor_.line());
        break;
      }
      case StackGlobal: {
        const Items parts = pop(2);
        note_copy(parts[0]->text.size() + parts[1]->text.size());
        push(Kind::Global).text = cat(parts[0]->text, '.', parts[1]->text);
        break;
      }
      case Reduce:
      case NewObj:
        push_call(pop(2));
        break;
      case NewObjEx:
        push_call(pop(3));
        break;
      case Build: {
        const PickleValue* state = pop(1)[0];
        top().state = state;
        break;
      }
      case BinPersId: {
        const PickleValue* id = pop(1)[0];
        note_copy(id->items.size() * sizeof(void*));
        push(Kind::Persistent).items = id->items;
        break;
      }
      default:
        return false;
    }
    return true;
  }

  bool manage_stack_and_memo(Opcode opcode) {
    using enum Opcode;
    switch (opcode) {
      case Proto:
        cursor_.take(1);
        break;
      case Frame:
        cursor_.take(8);
        break;
      case Mark:
        marks_.push_back(stack_.size());
        break;
      case Pop:
        pop(1);
        break;
      case PopMark:
        pop_to_mark();
        break;
      case Dup:
        stack_.push_back(&top());
        break;
      case BinPut:
        remember(cursor_.number(1));
        break;
      case LongBinPut:
        remember(cursor_.number(4));
        break;
      case Memoize:
        remember(memo_.size());
        break;
      case BinGet:
        recall(cursor_.number(1));
        break;
      case LongBinGet:
        recall(cursor_.number(4));
        break;
      default:
        return false;
    }
    return true;
  }

  PickleValue& push(Kind kind) {
    stack_.push_back(&values_.emplace_back(PickleValue{.kind = kind}));
    return top();
  }

  void push_signed(uint64_t size) {
    if (size > 8) {
      cursor_.take(size);
      push(Kind::Other);
      return;
    }
    const uint64_t unused_bits = (64 - 8 * size) % 64;
    push(Kind::Integer).value = static_cast<int64_t>(cursor_.number(size) << unused_bits) >> unused_bits;
  }

  void push_text(uint64_t length_size) { push(Kind::Text).text = cursor_.take(cursor_.number(length_size)); }
  void push_sequence(Items items) { push(Kind::Sequence).items = std::move(items); }

  void push_call(const Items& parts) {
    note_copy(parts[0]->text.size() + parts[1]->items.size() * sizeof(void*));
    PickleValue& call = push(Kind::Call);
    call.text = parts[0]->text;
    call.items = parts[1]->items;
    // Python 2 gave an ordered dictionary its pairs as an argument.
    if (call.text != "collections.OrderedDict" || call.items.empty()) return;
    note_copy(call.item(0).items.size() * 2 * sizeof(void*));
    for (const PickleValue* pair : call.item(0).items)
      call.entries.emplace_back(&pair->item(0), &pair->item(1));
    call.items.clear();
  }

  /// Counts the bytes of an earlier value that a new one repeats.
  void note_copy(uint64_t bytes) {
    constexpr uint64_t kAllowance = 4096;
    copied_ += bytes;
    limits::kPickleGrowth.check(copied_ / (cursor_.position() - start_ + kAllowance));
  }

  void add_items(const Items& items) { top().items.insert(top().items.end(), items.begin(), items.end()); }

  void add_entries(const Items& items) {
    for (size_t index = 1; index < items.size(); index += 2)
      top().entries.emplace_back(items[index - 1], items[index]);
  }

  void remember(uint64_t slot) { memo_[slot] = &top(); }

  void recall(uint64_t slot) {
    const auto found = memo_.find(slot);
    if (found == memo_.end()) malformed();
    stack_.push_back(found->second);
  }

  PickleValue& top() {
    if (stack_.empty()) malformed();
    return *stack_.back();
  }

  Items pop(size_t count) {
    if (count > stack_.size()) malformed();
    Items items(stack_.end() - static_cast<ptrdiff_t>(count), stack_.end());
    stack_.resize(stack_.size() - count);
    return items;
  }

  Items pop_to_mark() {
    if (marks_.empty() || marks_.back() > stack_.size()) malformed();
    const size_t count = stack_.size() - marks_.back();
    marks_.pop_back();
    return pop(count);
  }

  [[noreturn]] void malformed() const { damaged("its pickle is malformed at byte ", cursor_.position()); }

  Cursor& cursor_;
  uint64_t start_;
  uint64_t copied_ = 0;
  std::deque<PickleValue>& values_;
  std::vector<PickleValue*> stack_;
  std::vector<size_t> marks_;
  std::unordered_map<uint64_t, PickleValue*> memo_;
};

}  // namespace

Pickle::Pickle(std::string_view bytes) {
  Cursor cursor(bytes);
  root_ = Unpickler(cursor, values_).run();
}

Pickle::Pickle(Cursor& cursor) : root_(Unpickler(cursor, values_).run()) {}

const PickleValue& PickleValue::item(size_t index) const {
  if (index >= items.size()) damaged("a value in its pickle has too few parts");
  return *items[index];
}

int64_t PickleValue::integer() const {
  if (kind != Kind::Integer) damaged("a size in its pickle is not an integer");
  return value;
}

std::vector<int64_t> PickleValue::integers() const {
  // A `torch.Size` wraps its tuple.
  const Items& elements = kind == Kind::Call ? item(0).items : items;
  std::vector<int64_t> numbers;
  numbers.reserve(elements.size());
  for (const PickleValue* element : elements) numbers.push_back(element->integer());
  return numbers;
}

const PickleValue* PickleValue::find(std::string_view key) const {
  for (const auto& [name, entry] : entries) {
    if (name->text == key) return entry;
  }
  return nullptr;
}

}  // namespace spanlight::formats
