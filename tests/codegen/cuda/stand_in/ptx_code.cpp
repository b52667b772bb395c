#include "tests/codegen/cuda/stand_in/ptx_code.h"

#include <algorithm>
#include <cctype>
#include <optional>
#include <set>
#include <utility>

#include "core/support/error.h"

namespace spanlight::stand_in {
namespace {

std::vector<std::string> tokenize(const std::string& text) {
  std::vector<std::string> tokens;
  for (const std::string& line : split(text, '\n')) {
    std::string word;
    for (const char letter : line.substr(0, line.find("//")) + ' ') {
      const bool is_mark = std::string_view("(){}[];:@!+").find(letter) != std::string::npos;
      if (!is_mark && letter != ',' && std::isspace(letter) == 0) {
        word += letter;
        continue;
      }
      if (!word.empty()) tokens.push_back(std::move(word));
      word.clear();
      if (is_mark) tokens.emplace_back(1, letter);
    }
  }
  return tokens;
}

Operation operation_named(const std::string& name) {
  using enum Operation;
  static const std::map<std::string, Operation> kOperations{
      {"mov", Move},       {"ld", Load},         {"st", Store},        {"bra", Branch},
      {"call", Call},      {"ret", Return},      {"bar", Barrier},     {"cvt", Convert},
      {"setp", Compare},   {"selp", Select},     {"add", Add},         {"sub", Subtract},
      {"mul", Multiply},   {"mad", MultiplyAdd}, {"fma", MultiplyAdd}, {"div", Divide},
      {"rem", Remainder},  {"neg", Negate},      {"abs", Abs},         {"min", Min},
      {"max", Max},        {"sqrt", Root},       {"rcp", Reciprocal},  {"copysign", CopySign},
      {"and", And},        {"or", Or},           {"xor", Xor},         {"not", Not},
      {"shl", ShiftLeft},  {"shr", ShiftRight},  {"shf", FunnelLeft},  {"bfe", ExtractBits},
      {"bfi", InsertBits}, {"prmt", Permute},    {"shfl", Shuffle},    {"mma", Mma}};
  require(kOperations.contains(name), "unknown instruction ", name);
  return kOperations.at(name);
}

/// The instructions of which only one form is known.
std::optional<Operation> operation_spelled(const std::string& text) {
  using enum Operation;
  static const std::map<std::string, Operation> kOperations{
      {"cp.async.cg.shared.global", StartCopy}, {"cp.async.commit_group", EndCopies},
      {"cp.async.wait_group", AwaitCopies},     {"cp.async.bulk.prefetch.L2.global", Prefetch},
      {"griddepcontrol.wait", AwaitLaunch},     {"griddepcontrol.launch_dependents", ReleaseLaunch}};
  return kOperations.contains(text) ? std::optional(kOperations.at(text)) : std::nullopt;
}

void apply_modifier(Statement& statement, const std::string& word) {
  static const std::map<std::string, int> kOrders{{"eq", kEqual},
                                                  {"ne", kLess | kGreater},
                                                  {"lt", kLess},
                                                  {"le", kLess | kEqual},
                                                  {"gt", kGreater},
                                                  {"ge", kGreater | kEqual},
                                                  {"num", kLess | kEqual | kGreater},
                                                  {"nan", kUnordered}};
  // Approximate and flushing forms are missing on purpose: the compiler must never ask for them.
  static const std::set<std::string> kWithoutEffect{"rn", "lo", "uni", "sync", "param", "global",
                                                    "nc", "v2", "v4",  "wrap", "l",     "bfly"};
  if (word == "pred" || (word.size() > 1 && word[0] != 'v' && std::isdigit(word[1]) != 0)) {
    require(word.find('x') == std::string::npos, "unknown type ", word);
    statement.source = word == "pred" ? ScalarType{'u', 1} : ScalarType{word[0], std::stoi(word.substr(1))};
    if (statement.type.bits == 0) statement.type = statement.source;
  } else if (kOrders.contains(word)) {
    statement.orders = kOrders.at(word);
  } else if (word.ends_with('u') && kOrders.contains(word.substr(0, 2))) {
    statement.orders = kOrders.at(word.substr(0, 2)) | kUnordered;
  } else if (word.size() == 3 && word[0] == 'r' && word[2] == 'i') {
    statement.rounding = word[1];
  } else if (word == "r") {
    statement.operation = Operation::FunnelRight;
  } else if (word == "wide") {
    statement.is_wide = true;
  } else if (word == "hi") {
    statement.is_high = true;
  } else if (word == "shared") {
    statement.is_shared = true;
  } else {
    require(kWithoutEffect.contains(word), "unknown modifier .", word);
  }
}

uint64_t immediate(const std::string& word) {
  if (word.starts_with("0f") || word.starts_with("0d")) return std::stoull(word.substr(2), nullptr, 16);
  return std::stoull(word, nullptr, 0);
}

class Reader {
 public:
  explicit Reader(const std::string& text) : tokens_(tokenize(text)) {}

  PtxCode read() && {
    require(accept(".version"), "the text is not PTX");
    while (next_ < tokens_.size()) {
      const std::string& word = take();
      if (word == ".target") code_.architecture = std::stoi(take().substr(3));
      if (word == ".shared") read_shared_array();
      if (word == ".entry" || word == ".func") read_routine(word == ".entry");
    }
    return std::move(code_);
  }

 private:
  const std::string& peek(size_t ahead = 0) const { return tokens_.at(next_ + ahead); }
  const std::string& take() { return tokens_.at(next_++); }
  bool accept(std::string_view token) { return peek() == token && ++next_ > 0; }
  void skip_past(std::string_view token) {
    while (!accept(token)) take();
  }

  Slot slot_of(const std::string& name) {
    const auto [entry, is_new] = slots_.emplace(name, routine_.initial_values.size());
    if (!is_new) return entry->second;
    constexpr uint64_t kGarbage = 0xdeadbeefdeadbeef;
    const bool is_number = std::isdigit(name[0]) != 0 || name[0] == '-';
    const uint64_t unwritten = symbols_.contains(name) ? symbols_.at(name) : kGarbage;
    routine_.initial_values.push_back(is_number ? immediate(name) : unwritten);
    return entry->second;
  }

  void read_shared_array() {
    skip_past("[");
    symbols_[tokens_[next_ - 2]] = kSharedAddress;
    require(accept("]"), "a shared array has a size of its own");
    skip_past(";");
  }

  void read_routine(bool is_entry) {
    routine_ = {.is_entry = is_entry};
    slots_ = {{"%tid.x", kThreadSlot}, {"%ctaid.x", kBlockSlot}, {"func_retval0", kResultSlot}};
    if (accept("(")) skip_past(")");
    const std::string& name = take();
    for (skip_past("("); !accept(")"); take()) {
      if (!peek().starts_with('.') && std::isdigit(peek()[0]) == 0)
        routine_.parameters.push_back(slot_of(peek()));
    }
    if (accept(";")) return;
    if (accept(".reqntid")) routine_.required_threads = std::stoi(take());
    skip_past("{");
    for (int depth = 1; depth > 0;) {
      if (accept("{")) {
        ++depth;
      } else if (accept("}")) {
        --depth;
      } else if (peek().starts_with('.')) {
        require(peek() != ".local", name, " keeps values in local memory");
        skip_past(";");
      } else if (peek(1) == ":") {
        routine_.labels[take()] = routine_.statements.size();
        take();
      } else {
        routine_.statements.push_back(read_statement());
      }
    }
    code_.routines[name] = std::move(routine_);
  }

  Statement read_statement() {
    Statement statement;
    if (accept("@")) {
      statement.is_guard_negated = accept("!");
      statement.guard = slot_of(take());
    }
    const std::optional<Operation> spelled = operation_spelled(peek());
    std::vector<std::string> words = split(take(), '.');
    statement.operation = spelled ? *spelled : operation_named(words[0]);
    if (spelled) words.clear();
    if (statement.operation == Operation::Mma) statement.target = join(std::exchange(words, {}), ".");
    for (size_t index = 1; index < words.size(); ++index) apply_modifier(statement, words[index]);
    if (std::find(words.begin(), words.end(), "param") != words.end()) statement.operation = Operation::Move;
    while (!accept(";")) read_operand(statement);
    return statement;
  }

  void read_operand(Statement& statement) {
    const std::string& word = take();
    const bool names_callee = statement.operation == Operation::Call && peek() == "(";
    if (word == "+") {
      statement.offset = static_cast<int64_t>(immediate(take()));
    } else if (word == "{" && statement.operation == Operation::Move) {
      statement.operation = statement.operands.empty() ? Operation::Unpack : Operation::Pack;
    } else if (statement.operation == Operation::Branch || names_callee) {
      statement.target = word;
    } else if (std::string_view("(){}[]").find(word) == std::string::npos) {
      statement.operands.push_back(slot_of(word));
    }
  }

  std::vector<std::string> tokens_;
  size_t next_ = 0;
  PtxCode code_;
  std::map<std::string, uint64_t> symbols_;
  Routine routine_;
  std::map<std::string, Slot> slots_;
};

}  // namespace

PtxCode read_ptx(const std::string& text) { return Reader(text).read(); }

}  // namespace spanlight::stand_in
