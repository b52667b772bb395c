// Ops whose results share memory with their operand.
#include <algorithm>
#include <utility>

#include "importer/aten/converter.h"
#include "importer/aten/layers.h"
#include "importer/aten/strided.h"
#include "importer/interpreter/inverse.h"

namespace spanlight::aten {
namespace {

/// Works out a size of -1.
Shape completed(Shape shape, int64_t elements) {
  const auto open = std::find(shape.begin(), shape.end(), -1);
  if (open != shape.end()) *open = 1;
  const bool is_valid = std::all_of(shape.begin(), shape.end(), [](int64_t size) { return size >= 0; });
  require(is_valid && (open == shape.end() || element_count(shape) > 0),
          "it cannot make a shape of its sizes");
  if (open != shape.end()) *open = elements / element_count(shape);
  return shape;
}

Term reshape(OpCall& call) {
  decline_if(!call[1].get_if<Attribute::List>(), "it reinterprets the bits of its operand");
  return call.self().reshape(completed(call.integers(1), call.self().elements()));
}

Term flatten(OpCall& call) {
  const Term x = call.self().at_least_1d();
  const int64_t first = x.axis(call.integer("start_dim", 0));
  const int64_t end = x.axis(call.integer("end_dim", -1)) + 1;
  return x.replace_axes(first, end - first, {element_count(part_of(x.shape(), first, end))});
}

Term unflatten(OpCall& call) {
  const Term x = call.self();
  const int64_t axis = x.axis(call.integer("dim"));
  return x.replace_axes(axis, 1, completed(call.integers("sizes"), x.size(axis)));
}

Term squeeze(OpCall& call) {
  const Term x = call.self();
  Axes axes = call.has("dim") ? call.integers("dim") : axes_between(0, x.rank());
  for (int64_t& axis : axes) axis = x.axis(axis);
  Shape shape;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    if (x.size(axis) != 1 || std::find(axes.begin(), axes.end(), axis) == axes.end())
      shape.push_back(x.size(axis));
  }
  return x.reshape(shape);
}

Term permute(OpCall& call) {
  const Term x = call.self();
  Axes order = call.integers("dims");
  for (int64_t& axis : order) axis = x.axis(axis);
  return x.transpose(order);
}

Term reverse_axes(OpCall& call) {
  Axes order = axes_between(0, call.self().rank());
  std::reverse(order.begin(), order.end());
  return call.self().transpose(order);
}

Term move_axes(OpCall& call) {
  const Term x = call.self();
  if (x.rank() == 0) return x;
  const Axes from = call.integers("source");
  const Axes to = call.integers("destination");
  Axes order(x.rank(), -1);
  for (size_t index = 0; index < from.size(); ++index) order[x.axis(to.at(index))] = x.axis(from[index]);
  int64_t next = 0;
  for (int64_t& axis : order) {
    while (std::find(order.begin(), order.end(), next) != order.end()) ++next;
    if (axis < 0) axis = next;
  }
  return x.transpose(order);
}

Term expand(OpCall& call) {
  const Term x = call.self();
  Shape shape = call.integers(1);
  for (int64_t back = 1; back <= std::min(x.rank(), std::ssize(shape)); ++back) {
    if (shape.end()[-back] == -1) shape.end()[-back] = x.size(-back);
  }
  return x.broadcast(shape);
}

/// As Python slices, with a positive step.
Term python_slice(const Term& x, int64_t axis, int64_t start, int64_t end, int64_t step = 1) {
  require(step > 0, "its step is ", step);
  const int64_t size = x.size(axis);
  const auto bound = [&](int64_t index) {
    return std::clamp<int64_t>(index < 0 ? index + size : index, 0, size);
  };
  const int64_t extent = bound(end) - bound(start);
  return x.slice(axis, bound(start), extent > 0 ? ((extent - 1) / step) + 1 : 0, step);
}

Term slice(OpCall& call) {
  const Term x = call.self();
  const int64_t axis = call.integer("dim", 0);
  return python_slice(x, axis, call.scalar("start", 0).integer(), call.scalar("end", x.size(axis)).integer(),
                      call.integer("step", 1));
}

Term select(OpCall& call) {
  const int64_t axis = call.integer("dim");
  if (call.known("index")) return call.self().select(axis, call.integer("index"));
  return call.self().gather({call.tensor("index")}, axis, true);
}

Term narrow(OpCall& call) {
  const Term x = call.self();
  const int64_t axis = call.integer("dim");
  const int64_t start = call.integer("start");
  return x.slice(axis, start < 0 ? start + x.size(axis) : start, call.integer("length"));
}

Term diagonal_of(OpCall& call, int64_t first, int64_t second) {
  return diagonal(call.self(), call.integer("offset", 0), call.integer("dim1", first),
                  call.integer("dim2", second));
}

Term unfold(OpCall& call) {
  const Term x = call.self();
  const int64_t axis = x.axis(call.integer("dimension"));
  const int64_t taps = call.integer("size");
  const int64_t step = call.integer("step");
  require(step > 0 && taps <= x.size(axis), "its window of ", taps, " does not fit ", x.shape());
  if (x.rank() == 0) return x.flattened().slice(0, 0, taps);
  const int64_t count = ((x.size(axis) - taps) / step) + 1;
  const Term windows = step == taps
                           ? x.slice(axis, 0, count * taps).replace_axes(axis, 1, {count, taps})
                           : x.gather({window_positions(call.builder(), count, step, taps, 1)}, axis);
  return windows.move_axis(axis + 1, -1);
}

/// What the call asks for, with its offset counted from the first operand's.
Geometry asked_within_operand(OpCall& call) {
  const int64_t start = call.geometry(0).offset;
  decline_if(start == kUnknownDim, "its operand's offset is known only at run time");
  Geometry asked = asked_geometry(call, start);
  asked.offset -= start;
  return asked;
}

Term as_strided(OpCall& call) {
  const Term storage = call.self();
  const Geometry& whole = call.geometry(0);
  const Geometry wanted = asked_within_operand(call);
  if (wanted.shape == whole.shape && wanted.offset == 0 && wanted.has_strides_of(whole)) return storage;
  if (!whole.is_dense()) give_up("it reads memory that has gaps");
  return view_of_memory(storage.transpose(whole.order()).flattened(), wanted);
}

/// Only the operand's own elements are returned, so zeros can stand for the rest of its storage.
Term as_strided_scatter(OpCall& call) {
  Builder& builder = call.builder();
  Geometry own = call.geometry(0);
  Geometry written = asked_within_operand(call);
  own.offset = std::max<int64_t>(-written.offset, 0);
  written.offset += own.offset;
  Term memory =
      call.self().filled(0, {std::max(own.offset + own.extent(), written.offset + written.extent())});
  const auto put = [&](const Geometry& place, const Term& part) {
    const Term view = view_of_memory(memory, place);
    memory = {builder,
              replace_view(builder, memory.value(), view.value(), part.broadcast(place.shape).value())};
  };
  put(own, call.self());
  put(written, call.tensor("src", memory.dtype()));
  return view_of_memory(memory, own);
}

/// `slice_scatter` and similar ops: the first operand with `src` in place of a view of it.
Converter scattering(const char* names, Term (*view)(OpCall&)) {
  return Converter::of(names, [view](OpCall& call) {
    const Term part = view(call);
    const Term source = call.tensor("src", part.dtype()).broadcast(part.shape());
    return Term(call.builder(),
                replace_view(call.builder(), call.self().value(), part.value(), source.value()));
  });
}

/// Refuses before it makes them where there would be too many.
size_t part_count(int64_t count) {
  require(count > 0, "it cannot make ", count, " parts");
  limits::kListLength.check(count);
  return count;
}

Results split_by_sizes(const Term& x, int64_t axis, const Shape& sizes) {
  std::vector<Term> parts;
  int64_t start = 0;
  for (const int64_t size : sizes) {
    parts.push_back(x.slice(axis, start, size));
    start += size;
  }
  require(start == x.size(axis), sizes, " do not add up to axis ", axis, " of ", x.shape());
  return parts;
}

Results split_evenly(const Term& x, int64_t axis, int64_t size) {
  const int64_t length = x.size(axis);
  if (length == 0) return std::vector<Term>{x};
  require(size > 0, "its parts are empty");
  Shape sizes(part_count(((length - 1) / size) + 1), size);
  if (length % size != 0) sizes.back() = length % size;
  return split_by_sizes(x, axis, sizes);
}

Results split(OpCall& call) {
  const int64_t axis = call.integer("dim", 0);
  if (call[1].get_if<Attribute::List>()) return split_by_sizes(call.self(), axis, call.integers(1));
  return split_evenly(call.self(), axis, call.integer(1));
}

Results chunk(OpCall& call) {
  const Term x = call.self();
  const int64_t axis = call.integer("dim", 0);
  const int64_t count = call.integer("chunks");
  require(count > 0, "it cannot make ", count, " chunks");
  if (x.size(axis) == 0) return std::vector<Term>(part_count(count), x);
  return split_evenly(x, axis, (x.size(axis) + count - 1) / count);
}

/// At a list of positions, or into a number of nearly equal parts.
Results split_along(OpCall& call, int64_t axis) {
  const Term x = call.self();
  const int64_t length = x.size(axis);
  if (!call[1].get_if<Attribute::List>()) {
    const int64_t count = call.integer(1);
    Shape sizes(part_count(count));
    std::fill(sizes.begin(), sizes.end(), length / count);
    for (int64_t index = 0; index < length % count; ++index) ++sizes[index];
    return split_by_sizes(x, axis, sizes);
  }
  std::vector<Term> parts;
  int64_t start = 0;
  for (const int64_t end : joined(call.integers(1), {length}))
    parts.push_back(python_slice(x, axis, std::exchange(start, end), end));
  return parts;
}

Results unbind(OpCall& call) {
  const Term x = call.self();
  const int64_t axis = call.integer("dim", 0);
  limits::kListLength.check(x.size(axis));
  std::vector<Term> parts;
  for (int64_t index = 0; index < x.size(axis); ++index) parts.push_back(x.select(axis, index));
  return parts;
}

}  // namespace

void add_views(ConverterTable& table) {
  table.add(
      Gives::View,
      {
          {"alias detach lift lift_fresh positive real conj _conj conj_physical resolve_conj resolve_neg cpu "
           "cuda prim::data",
           [](OpCall& call) { return call.self(); }},
          {"view _unsafe_view _reshape_alias", reshape},
          {"view_as", [](OpCall& call) { return call.self().reshape(call.tensor(1).shape()); }},
          {"unflatten", unflatten},
          {"squeeze", squeeze},
          {"unsqueeze", [](OpCall& call) { return call.self().unsqueeze(call.integer("dim")); }},
          {"permute", permute},
          {"transpose swapaxes swapdims",
           [](OpCall& call) { return call.self().swap_axes(call.integer(1), call.integer(2)); }},
          {"t numpy_T matrix_H", reverse_axes},
          {"mT mH adjoint",
           [](OpCall& call) {
             return call.self().rank() == 0 ? call.self() : call.self().swap_axes(-2, -1);
           }},
          {"movedim moveaxis", move_axes},
          {"expand broadcast_to", expand},
          {"expand_as", [](OpCall& call) { return call.self().broadcast(call.tensor(1).shape()); }},
          {"slice", slice},
          {"select", select},
          {"narrow", narrow},
          {"diagonal", [](OpCall& call) { return diagonal_of(call, 0, 1); }},
          {"linalg_diagonal", [](OpCall& call) { return diagonal_of(call, -2, -1); }},
          {"unfold", unfold},
          {"split split_with_sizes unsafe_split unsafe_split_with_sizes", split},
          {"chunk unsafe_chunk", chunk},
          {"tensor_split", [](OpCall& call) { return split_along(call, call.integer("dim", 0)); }},
          {"vsplit", [](OpCall& call) { return split_along(call, 0); }},
          {"hsplit", [](OpCall& call) { return split_along(call, call.self().rank() == 1 ? 0 : 1); }},
          {"dsplit", [](OpCall& call) { return split_along(call, 2); }},
          {"unbind", unbind},
          {"prim::ConstantChunk",
           [](OpCall& call) {
             Results parts = chunk(call);
             parts.is_list = false;
             return parts;
           }},
      });
  table.add(Gives::ViewOrCopy,
            {
                {"reshape", reshape},
                {"reshape_as", [](OpCall& call) { return call.self().reshape(call.tensor(1).shape()); }},
                {"flatten ravel", flatten},
            });
  table.add(Gives::StorageView, {{"as_strided", as_strided}});
  table.add(Gives::CopyInOrder,
            {
                {"as_strided_scatter", as_strided_scatter},
                scattering("slice_scatter", slice),
                scattering("select_scatter", select),
                scattering("diagonal_scatter", [](OpCall& call) { return diagonal_of(call, 0, 1); }),
            });
}

}  // namespace spanlight::aten
