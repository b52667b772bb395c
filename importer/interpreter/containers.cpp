// Python's lists, tuples, dicts and strings.
#include <algorithm>
#include <limits>

#include "importer/interpreter/builtins.h"

namespace spanlight {
namespace {

using List = Attribute::List;

bool is_text(const Attribute& value) { return value.get_if<std::string>() != nullptr; }

bool is_dict(const BuiltinCall& call) {
  const Container* container = call.heap.find_container(call[0]);
  return container && container->is_dict;
}

Container& dict_in(const BuiltinCall& call, size_t index) {
  Container& container = call.heap.container(call[index]);
  require(container.is_dict, "a dict was expected in place of a list");
  return container;
}

List& list_in(const BuiltinCall& call) {
  Container& container = call.heap.container(call[0]);
  require(!container.is_dict, "a list was expected in place of a dict");
  return container.items;
}

bool equal(const Heap& heap, const Attribute& left, const Attribute& right) {
  const Attribute x = heap.flatten(left);
  const Attribute y = heap.flatten(right);
  if (x.is_number() && y.is_number()) return x.number() == y.number();
  if (x == y || x.is_none() || y.is_none()) return x == y;
  if (heap.find_tensor(x) || heap.find_tensor(y))
    give_up("it compares lists whose items are known only at run time");
  const auto* xs = x.get_if<List>();
  const auto* ys = y.get_if<List>();
  return xs && ys &&
         std::equal(xs->begin(), xs->end(), ys->begin(), ys->end(),
                    [&](const Attribute& one, const Attribute& other) { return equal(heap, one, other); });
}

/// The size of `items` where it is not among them.
size_t position_of(const Heap& heap, const List& items, const Attribute& item) {
  return std::find_if(items.begin(), items.end(),
                      [&](const Attribute& each) { return equal(heap, each, item); }) -
         items.begin();
}

int64_t wrap_index(int64_t index, size_t size) {
  const auto count = static_cast<int64_t>(size);
  if (index < -count || index >= count) throw Raised(cat("index ", index, " is outside a list of ", size));
  return index < 0 ? index + count : index;
}

const Attribute* find_value(const BuiltinCall& call) {
  const Container& dict = *call.heap.find_container(call[0]);
  const size_t position = position_of(call.heap, dict.keys, call[1]);
  return position < dict.items.size() ? &dict.items[position] : nullptr;
}

void set_value(const Heap& heap, Container& dict, const Attribute& key, const Attribute& value) {
  const size_t position = position_of(heap, dict.keys, key);
  if (position == dict.keys.size()) {
    dict.keys.push_back(key);
    dict.items.emplace_back();
  }
  dict.items[position] = value;
}

BuiltinResult get_item(BuiltinCall& call) {
  if (is_dict(call)) {
    const Attribute* value = find_value(call);
    if (!value) throw Raised(cat("a dict has no key ", call[1]));
    return *value;
  }
  if (is_text(call[0])) return call[0].text().substr(wrap_index(call.integer(1), call[0].text().size()), 1);
  const List& items = call.heap.items(call.arguments.at(0));
  return items[wrap_index(call.integer(1), items.size())];
}

BuiltinResult set_item(BuiltinCall& call) {
  Container& container = call.heap.container(call[0]);
  if (container.is_dict) {
    set_value(call.heap, container, call[1], call[2]);
  } else {
    container.items[wrap_index(call.integer(1), container.items.size())] = call[2];
  }
  return call[0];
}

BuiltinResult construct_dict(BuiltinCall& call) {
  Container dict{.is_dict = true};
  for (size_t index = 0; index + 1 < call.arguments.size(); index += 2)
    set_value(call.heap, dict, call[index], call[index + 1]);
  return call.heap.add_container(std::move(dict));
}

/// `dict()`, of nothing, of another dict or of pairs.
BuiltinResult make_dict(BuiltinCall& call) {
  if (is_dict(call)) return call.heap.add_container(*call.heap.find_container(call[0]));
  Container dict{.is_dict = true};
  if (call.is_container(0)) {
    for (const Attribute& pair : call.heap.items(call.arguments[0]))
      set_value(call.heap, dict, call.heap.items(pair).at(0), call.heap.items(pair).at(1));
  }
  return call.heap.add_container(std::move(dict));
}

BuiltinResult dict_items(BuiltinCall& call) {
  const Container& dict = dict_in(call, 0);
  List pairs;
  for (size_t index = 0; index < dict.keys.size(); ++index)
    pairs.emplace_back(List{dict.keys[index], dict.items[index]});
  return call.list(std::move(pairs));
}

BuiltinResult update_dict(BuiltinCall& call) {
  const Container other = dict_in(call, 1);
  for (size_t index = 0; index < other.keys.size(); ++index) {
    set_value(call.heap, dict_in(call, 0), other.keys[index], other.items[index]);
  }
  return BuiltinResult(Attribute());
}

BuiltinResult pop(BuiltinCall& call) {
  Container& container = call.heap.container(call[0]);
  int64_t position = 0;
  if (container.is_dict) {
    if (!find_value(call)) return call.arguments.size() > 2 ? call[2] : get_item(call);
    position = static_cast<int64_t>(position_of(call.heap, container.keys, call[1]));
    container.keys.erase(container.keys.begin() + position);
  } else {
    position = wrap_index(call[1].is_none() ? -1 : call.integer(1), container.items.size());
  }
  Attribute item = container.items[position];
  container.items.erase(container.items.begin() + position);
  return item;
}

BuiltinResult extend(BuiltinCall& call) {
  if (!call.is_container(0)) return std::nullopt;
  const List more = call.heap.items(call[1]);
  List& items = list_in(call);
  call.check_growth(items.size(), more.size());
  items.insert(items.end(), more.begin(), more.end());
  return call[0];
}

BuiltinResult insert(BuiltinCall& call) {
  List& items = list_in(call);
  const int64_t index = call.integer(1);
  items.insert(items.begin() +
                   std::clamp<int64_t>(index < 0 ? index + std::ssize(items) : index, 0, std::ssize(items)),
               call[2]);
  return BuiltinResult(Attribute());
}

BuiltinResult copy(BuiltinCall& call) {
  if (!call.is_container(0)) return std::nullopt;
  return is_dict(call) ? make_dict(call) : call.list(call.heap.items(call[0]));
}

BuiltinResult add(BuiltinCall& call) {
  if (is_text(call[0])) return call[0].text() + call[1].text();
  if (!call.is_container(0)) return std::nullopt;
  call.arguments[0] = call.list(call.heap.items(call[0]));
  return extend(call);
}

BuiltinResult repeat(BuiltinCall& call) {
  if (!call.is_container(0) && !call.is_container(1)) return std::nullopt;
  const size_t which = call.is_container(0) ? 0 : 1;
  const List part = call.heap.items(call[which]);
  List items;
  const int64_t count = part.empty() ? 0 : std::max<int64_t>(call.integer(1 - which), 0);
  limits::kListLength.check(count);
  limits::kListLength.check(count * part.size());
  for (int64_t turn = 0; turn < count; ++turn) items.insert(items.end(), part.begin(), part.end());
  return call.list(std::move(items));
}

/// The positions that a Python slice takes, given as the arguments after the first.
std::vector<int64_t> slice_positions(const BuiltinCall& call, int64_t size) {
  const int64_t step = call[3].is_none() ? 1 : call.integer(3);
  require(step != 0, "a slice's step is zero");
  const int64_t low = step > 0 ? 0 : -1;
  const auto bound = [&](size_t index, int64_t fallback) {
    if (call[index].is_none()) return fallback;
    const int64_t given = call.integer(index);
    return std::clamp(given < 0 ? given + size : given, low, size + low);
  };
  const int64_t end = bound(2, step > 0 ? size : -1);
  std::vector<int64_t> positions;
  const int64_t start = bound(1, step > 0 ? 0 : size - 1);
  // A longer step takes the same positions, and might overflow.
  const int64_t stride = std::clamp(step, -size, size);
  const auto is_before_end = [&](int64_t at) { return step > 0 ? at < end : at > end; };
  for (int64_t at = start; is_before_end(at); at += stride) positions.push_back(at);
  return positions;
}

BuiltinResult slice(BuiltinCall& call) {
  if (const auto* text = call.arguments.at(0).get_if<std::string>()) {
    std::string part;
    for (const int64_t position : slice_positions(call, std::ssize(*text))) part += (*text)[position];
    return part;
  }
  if (!call.is_container(0)) return std::nullopt;
  const List& items = call.heap.items(call.arguments[0]);
  List part;
  for (const int64_t position : slice_positions(call, std::ssize(items))) part.push_back(items[position]);
  return call.list(std::move(part));
}

template <bool Equal>
BuiltinResult compare(BuiltinCall& call) {
  const bool is_plain = call.is_container(0) || is_text(call[0]) || call[0].is_none() || call[1].is_none();
  return is_plain ? BuiltinResult(equal(call.heap, call[0], call[1]) == Equal) : std::nullopt;
}

BuiltinResult contains(BuiltinCall& call) {
  if (is_text(call[0])) return call[0].text().find(call[1].text()) != std::string::npos;
  if (is_dict(call)) return find_value(call) != nullptr;
  const List& items = call.heap.items(call.arguments.at(0));
  return position_of(call.heap, items, call[1]) < items.size();
}

/// Folds a list of known numbers. With no `start` its first item is that.
BuiltinResult fold(const BuiltinCall& call, BuiltinResult start,
                   Attribute (*combine)(const Attribute&, const Attribute&)) {
  if (!call.is_container(0) || call.arguments.size() != 1) return std::nullopt;
  for (const Attribute& item : call.heap.items(call.arguments[0])) {
    if (!item.is_number()) give_up("it combines a list whose items are known only at run time");
    start = start ? combine(*start, item) : item;
  }
  if (!start) throw Raised("the list is empty");
  return start;
}

Attribute sum_of(const Attribute& x, const Attribute& y) {
  return x.get_if<double>() || y.get_if<double>()
             ? Attribute(x.number() + y.number())
             : Attribute(static_cast<int64_t>(static_cast<uint64_t>(x.integer()) + y.integer()));
}

BuiltinResult format(BuiltinCall& call) {
  std::string text = call[0].text();
  size_t next = 1;
  for (size_t at = text.find("{}"); at != std::string::npos; at = text.find("{}", at)) {
    const std::string part = python_text(call.heap, call[next++]);
    text.replace(at, 2, part);
    at += part.size();
    limits::kListLength.check(text.size());
  }
  return text;
}

BuiltinResult range_length(BuiltinCall& call) {
  const int64_t step = call.integer(2);
  require(step != 0, "a range's step is zero");
  const int64_t low = call.integer(step > 0 ? 0 : 1);
  const int64_t high = call.integer(step > 0 ? 1 : 0);
  if (high <= low) return 0;
  // Unsigned, since `range(-1, sys.maxsize)` spans more than an int64 holds.
  const uint64_t stride = step > 0 ? step : -static_cast<uint64_t>(step);
  const uint64_t length = ((static_cast<uint64_t>(high) - low - 1) / stride) + 1;
  return static_cast<int64_t>(std::min<uint64_t>(length, std::numeric_limits<int64_t>::max()));
}

}  // namespace

std::vector<Builtin> container_builtins() {
  using A = const Attribute&;
  return {
      {"prim::ListConstruct", [](BuiltinCall& call) -> BuiltinResult { return call.list(call.arguments); }},
      {"prim::TupleConstruct", [](BuiltinCall& call) -> BuiltinResult { return call.arguments; }},
      {"prim::DictConstruct", construct_dict},
      {"prim::ListUnpack prim::TupleUnpack prim::unchecked_cast prim::unchecked_unwrap_optional "
       "aten::_unwrap_optional aten::device",
       [](BuiltinCall& call) -> BuiltinResult { return call[0]; }},
      {"aten::__getitem__ prim::TupleIndex operator::getitem", get_item},
      {"aten::_set_item", set_item},
      {"aten::dict", make_dict},
      {"aten::keys",
       [](BuiltinCall& call) -> BuiltinResult { return call.list(call.heap.container(call[0]).keys); }},
      {"aten::values aten::list aten::copy",
       [](BuiltinCall& call) -> BuiltinResult {
         return call.node.target == "aten::values" && is_dict(call) ? call.list(call.heap.items(call[0]))
                                                                    : copy(call);
       }},
      {"aten::items", dict_items},
      {"aten::get",
       [](BuiltinCall& call) -> BuiltinResult {
         return is_dict(call) && find_value(call) ? *find_value(call) : call[2];
       }},
      {"aten::update", update_dict},
      {"aten::append",
       [](BuiltinCall& call) -> BuiltinResult {
         list_in(call).push_back(call[1]);
         return call[0];
       }},
      {"aten::extend aten::add_", extend},
      {"aten::insert", insert},
      {"aten::pop aten::Delete", pop},
      {"aten::reverse",
       [](BuiltinCall& call) {
         List& items = list_in(call);
         std::reverse(items.begin(), items.end());
         return BuiltinResult(Attribute());
       }},
      {"aten::add", add},
      {"aten::mul", repeat},
      {"aten::slice", slice},
      {"aten::eq", compare<true>},
      {"aten::ne", compare<false>},
      {"aten::__is__", [](BuiltinCall& call) -> BuiltinResult { return call[0] == call[1]; }},
      {"aten::__isnot__", [](BuiltinCall& call) -> BuiltinResult { return call[0] != call[1]; }},
      {"aten::__contains__", contains},
      {"aten::sum", [](BuiltinCall& call) { return fold(call, Attribute(0), sum_of); }},
      {"aten::any",
       [](BuiltinCall& call) {
         return fold(call, Attribute(false), [](A x, A y) { return Attribute(x.flag() || y.number() != 0); });
       }},
      {"aten::all",
       [](BuiltinCall& call) {
         return fold(call, Attribute(true), [](A x, A y) { return Attribute(x.flag() && y.number() != 0); });
       }},
      {"prim::min",
       [](BuiltinCall& call) {
         return fold(call, {}, [](A x, A y) { return y.number() < x.number() ? y : x; });
       }},
      {"prim::max",
       [](BuiltinCall& call) {
         return fold(call, {}, [](A x, A y) { return y.number() > x.number() ? y : x; });
       }},
      {"aten::format", format},
      {"aten::str", [](BuiltinCall& call) -> BuiltinResult { return python_text(call.heap, call[0]); }},
      {"aten::__range_length", range_length},
  };
}

}  // namespace spanlight
