// Ops that copy elements into a new arrangement: joins, repeats, pads, shuffles and triangles.
#include <algorithm>

#include "importer/aten/converter.h"
#include "importer/aten/layers.h"

namespace spanlight::aten {
namespace {

/// The list in the first argument, in one dtype.
std::vector<Term> promoted_parts(OpCall& call) {
  std::vector<Term> parts = call.tensors(0);
  DType dtype = parts.at(0).dtype();
  for (const Term& part : parts) dtype = promote(dtype, part.dtype());
  for (Term& part : parts) part = part.to(dtype);
  return parts;
}

Term cat_tensors(OpCall& call) {
  std::vector<Term> parts = promoted_parts(call);
  const Term first = parts[0];
  // An empty vector fits any shape.
  std::erase_if(parts, [](const Term& part) { return part.shape() == Shape{0}; });
  return parts.empty() ? first : concat(parts, call.integer("dim", 0));
}

Term at_least(const Term& x, int64_t rank) {
  if (x.rank() >= rank) return x;
  return rank == 3 ? at_least(x, 2).with_trailing(1) : x.replace_axes(0, 0, Shape(rank - x.rank(), 1));
}

Converter at_least(const char* names, int64_t rank) {
  return Converter::of(names, [rank](OpCall& call) -> Results {
    if (!call[0].get_if<Attribute::List>()) return at_least(call.self(), rank);
    std::vector<Term> parts = call.tensors(0);
    for (Term& part : parts) part = at_least(part, rank);
    return parts;
  });
}

Term stack_at_least(OpCall& call, int64_t rank, int64_t axis) {
  std::vector<Term> parts = promoted_parts(call);
  for (Term& part : parts) part = at_least(part, rank);
  return concat(parts, std::min(axis, parts[0].rank() - 1));
}

Term column_stack(OpCall& call) {
  std::vector<Term> parts = promoted_parts(call);
  for (Term& part : parts) part = part.rank() < 2 ? part.flattened().unsqueeze(1) : part;
  return concat(parts, 1);
}

Results broadcast_all(std::vector<Term> parts) {
  Shape shape;
  for (const Term& part : parts) shape = broadcast_shapes(shape, part.shape());
  for (Term& part : parts) part = part.broadcast(shape);
  return parts;
}

Results meshgrid(OpCall& call) {
  std::vector<Term> parts = call.tensors(0);
  const int64_t count = std::ssize(parts);
  const bool swaps = call.text("indexing") == "xy" && count > 1;
  for (int64_t index = 0; index < count; ++index) {
    const int64_t axis = swaps && index < 2 ? 1 - index : index;
    parts[index] = parts[index].flattened().with_trailing(count - 1 - axis);
  }
  return broadcast_all(parts);
}

Term tile(OpCall& call) {
  Shape counts = call.integers(1);
  const Term x = call.self();
  if (std::ssize(counts) < x.rank()) counts.insert(counts.begin(), x.rank() - std::ssize(counts), 1);
  const Shape sizes = joined(Shape(std::ssize(counts) - x.rank(), 1), x.shape());
  Shape opened;
  Shape repeated;
  Shape merged;
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    if (counts[axis] != 1) {
      opened.push_back(1);
      repeated.push_back(counts[axis]);
    }
    opened.push_back(sizes[axis]);
    repeated.push_back(sizes[axis]);
    merged.push_back(times(counts[axis], sizes[axis]));
  }
  return x.reshape(opened).broadcast(repeated).reshape(merged);
}

Term repeat_interleave(OpCall& call) {
  decline_if(!call.has("self") || !call.known("repeats"), "the size of its result depends on the values");
  return repeat_each(call.has("dim") ? call.self() : call.self().flattened(), call.integer("dim", 0),
                     call.integer("repeats"));
}

Term flip(OpCall& call) {
  Term x = call.self();
  for (const int64_t axis : call.integers("dims")) x = x.flip(axis);
  return x;
}

Term rotate(OpCall& call) {
  const Term x = call.self();
  const Axes axes = call.per_axis("dims", 2, {0, 1});
  switch (call.integer("k", 1) & 3) {
    case 1:
      return x.flip(axes[1]).swap_axes(axes[0], axes[1]);
    case 2:
      return x.flip(axes[0]).flip(axes[1]);
    case 3:
      return x.flip(axes[0]).swap_axes(axes[0], axes[1]);
    default:
      return x;
  }
}

Term rolled(const Term& x, int64_t axis, int64_t shift) {
  const int64_t size = x.size(axis);
  const int64_t moved = size == 0 ? 0 : ((shift % size) + size) % size;
  return moved == 0 ? x : concat({x.slice(axis, size - moved, moved), x.slice(axis, 0, size - moved)}, axis);
}

Term roll(OpCall& call) {
  Term x = call.self();
  const Shape shifts = call.integers("shifts");
  const Axes axes = call.integers("dims");
  if (axes.empty()) return rolled(x.flattened(), 0, shifts.at(0)).reshape(x.shape());
  for (size_t index = 0; index < axes.size(); ++index) x = rolled(x, axes[index], shifts.at(index));
  return x;
}

Term padded(const Term& x, int64_t axis, int64_t before, int64_t after, const std::string& mode) {
  if (before == 0 && after == 0) return x;
  const int64_t size = x.size(axis);
  const auto last = static_cast<double>(size - 1);
  const Term position = iota(x.builder(), size + before + after) - static_cast<double>(before);
  if (mode == "replicate") return x.gather({clamp(position, 0, last)}, axis);
  require(std::max(before, after) < size + (mode == "circular" ? 1 : 0), "its padding is wider than ",
          x.shape());
  if (mode == "reflect") return x.gather({last - abs(last - abs(position))}, axis);
  require(mode == "circular", "it cannot pad by '", mode, "'");
  decline_if(before < 0 || after < 0, "it cuts and wraps around at once");
  return concat({x.slice(axis, size - before, before), x, x.slice(axis, 0, after)}, axis);
}

/// The amounts come in pairs, from the last axis back.
Term pad(OpCall& call, const std::string& mode) {
  Term x = call.self();
  const Shape amounts = call.integers(1);
  require(amounts.size() % 2 == 0 && std::ssize(amounts) <= 2 * x.rank(), amounts, " cannot pad ", x.shape());
  Shape before(x.rank());
  Shape after(x.rank());
  for (int64_t pair = 0; 2 * pair < std::ssize(amounts); ++pair) {
    const int64_t axis = x.rank() - 1 - pair;
    before[axis] = amounts[2 * pair];
    after[axis] = amounts[(2 * pair) + 1];
    if (mode != "constant") x = padded(x, axis, before[axis], after[axis], mode);
  }
  return mode == "constant" ? x.pad(before, after, call.scalar("value", 0)) : x;
}

Term triangle(OpCall& call, std::string_view comparison) {
  const Term x = call.self();
  const Term offsets = diagonal_offsets(call.builder(), x.size(-2), x.size(-1));
  return where(op(comparison, {offsets, offsets.like(call.integer("diagonal", 0))}), x, 0);
}

Term embed_diagonal(const Term& x, int64_t offset, int64_t first, int64_t second) {
  const int64_t size = x.size(-1) + std::abs(offset);
  const Term row = x.pad(-1, std::max<int64_t>(offset, 0), std::max<int64_t>(-offset, 0)).unsqueeze(-2);
  const Term square =
      where(equals(diagonal_offsets(x.builder(), size, size), static_cast<double>(offset)), row, 0);
  Axes order = axes_between(0, x.rank() - 1);
  std::pair low{square.axis(first), x.rank() - 1};
  std::pair high{square.axis(second), x.rank()};
  require(low.first != high.first, "a diagonal needs two axes");
  if (high < low) std::swap(low, high);
  order.insert(order.begin() + low.first, low.second);
  order.insert(order.begin() + high.first, high.second);
  return square.transpose(order);
}

Term diag(OpCall& call) {
  const Term x = call.self();
  const int64_t offset = call.integer("diagonal", 0);
  return x.rank() == 1 ? embed_diagonal(x, offset, 0, 1) : diagonal(x, offset, 0, 1);
}

/// Views the last three axes as `opened`, puts those in `order`, and merges them to `merged`.
Term shuffle(const Term& x, const Shape& opened, const Axes& order, const Shape& merged) {
  const int64_t lead = x.rank() - 3;
  Axes full = axes_between(0, lead);
  for (const int64_t axis : order) full.push_back(lead + axis);
  return x.replace_axes(lead, 3, opened).transpose(full).replace_axes(lead, std::ssize(opened), merged);
}

int64_t positive(int64_t number) {
  require(number > 0, "it needs a positive factor in place of ", number);
  return number;
}

Term pixel_shuffle(OpCall& call) {
  const Term x = call.self();
  const int64_t factor = positive(call.integer(1));
  const int64_t channels = x.size(-3) / times(factor, factor);
  return shuffle(x, {channels, factor, factor, x.size(-2), x.size(-1)}, {0, 3, 1, 4, 2},
                 {channels, times(x.size(-2), factor), times(x.size(-1), factor)});
}

Term pixel_unshuffle(OpCall& call) {
  const Term x = call.self();
  const int64_t factor = positive(call.integer(1));
  const int64_t height = x.size(-2) / factor;
  const int64_t width = x.size(-1) / factor;
  return shuffle(x, {x.size(-3), height, factor, width, factor}, {0, 2, 4, 1, 3},
                 {times(times(x.size(-3), factor), factor), height, width});
}

Term channel_shuffle(OpCall& call) {
  const Term x = call.self();
  const int64_t groups = positive(call.integer(1));
  return x.replace_axes(1, 1, {groups, x.size(1) / groups}).swap_axes(1, 2).reshape(x.shape());
}

Term difference(OpCall& call) {
  const int64_t axis = call.integer("dim", -1);
  const int64_t count = call.integer("n", 1);
  if (count == 0) return call.self();
  std::vector<Term> parts;
  for (const char* key : {"prepend", "self", "append"}) {
    if (call.has(key)) parts.push_back(call.tensor(key, call.promoted({"prepend", "self", "append"})));
  }
  Term x = concat(parts, axis);
  for (int64_t turn = 0; turn < count && x.size(axis) > 0; ++turn) {
    const int64_t length = x.size(axis) - 1;
    x = op(x.dtype() == DType::Bool ? OpName("xor") : OpName("sub"),
           {x.slice(axis, 1, length), x.slice(axis, 0, length)});
  }
  return x;
}

/// Where the patches of `im2col` lie in a padded image of `size`: rows and columns that broadcast to
/// [kernel height, kernel width, patches down, patches across].
std::vector<Term> patch_positions(OpCall& call, const Shape& size) {
  const Shape kernel = call.per_axis("kernel_size", 2);
  std::vector<Term> positions;
  for (const int64_t index : {0, 1}) {
    const int64_t dilation = call.per_axis("dilation", 2)[index];
    const int64_t stride = positive(call.per_axis("stride", 2)[index]);
    const int64_t count = ((size[index] - (dilation * (kernel[index] - 1)) - 1) / stride) + 1;
    const Term taps_first = window_positions(call.builder(), kernel[index], dilation, count, stride);
    positions.push_back(
        taps_first.reshape(index == 0 ? Shape{kernel[0], 1, count, 1} : Shape{kernel[1], 1, count}));
  }
  return positions;
}

Term image_to_columns(OpCall& call) {
  const Shape padding = call.per_axis("padding", 2);
  const Term x = call.self().pad(-2, padding[0], padding[0]).pad(-1, padding[1], padding[1]);
  const Term patches = x.gather(patch_positions(call, {x.size(-2), x.size(-1)}), -2);
  return patches.replace_axes(x.rank() - 3, 5,
                              {times(x.size(-3), times(patches.size(-4), patches.size(-3))),
                               times(patches.size(-2), patches.size(-1))});
}

Term columns_to_image(OpCall& call) {
  const Term x = call.self();
  const Shape padding = call.per_axis("padding", 2);
  const Shape given = call.per_axis("output_size", 2);
  const Shape size{given[0] + (2 * padding[0]), given[1] + (2 * padding[1])};
  const std::vector<Term> positions = patch_positions(call, size);
  const Shape patches = broadcast_shapes(positions[0].shape(), positions[1].shape());
  const Shape lead =
      joined(part_of(x.shape(), 0, x.rank() - 2), {x.size(-2) / positive(times(patches[0], patches[1]))});
  const Term image = scatter(x.filled(0, joined(lead, size)), x.reshape(joined(lead, patches)),
                             {positions, std::ssize(lead)}, "add");
  return image.slice(-2, padding[0], given[0]).slice(-1, padding[1], given[1]);
}

}  // namespace

void add_movement(ConverterTable& table) {
  table.add(Gives::View,
            {
                at_least("atleast_1d", 1),
                at_least("atleast_2d", 2),
                at_least("atleast_3d", 3),
                {"broadcast_tensors", [](OpCall& call) { return broadcast_all(call.tensors(0)); }},
                {"meshgrid", meshgrid},
            });
  table.add(
      Gives::Copy,
      {
          {"cat concat concatenate", cat_tensors},
          {"stack", [](OpCall& call) { return stack(promoted_parts(call), call.integer("dim", 0)); }},
          {"hstack", [](OpCall& call) { return stack_at_least(call, 1, 1); }},
          {"vstack row_stack", [](OpCall& call) { return stack_at_least(call, 2, 0); }},
          {"dstack", [](OpCall& call) { return stack_at_least(call, 3, 2); }},
          {"column_stack", column_stack},
          {"repeat tile", tile},
          {"repeat_interleave", repeat_interleave},
          {"flip", flip},
          {"fliplr", [](OpCall& call) { return call.self().flip(1); }},
          {"flipud", [](OpCall& call) { return call.self().flip(0); }},
          {"rot90", rotate},
          {"roll", roll},
          {"pad constant_pad_nd", [](OpCall& call) { return pad(call, call.text("mode", "constant")); }},
          {"reflection_pad1d reflection_pad2d reflection_pad3d",
           [](OpCall& call) { return pad(call, "reflect"); }},
          {"replication_pad1d replication_pad2d replication_pad3d",
           [](OpCall& call) { return pad(call, "replicate"); }},
          {"_pad_circular", [](OpCall& call) { return pad(call, "circular"); }},
          {"tril", [](OpCall& call) { return triangle(call, "le"); }},
          {"triu", [](OpCall& call) { return triangle(call, "ge"); }},
          {"diag", diag},
          {"diagflat",
           [](OpCall& call) {
             return embed_diagonal(call.self().flattened(), call.integer("offset", 0), 0, 1);
           }},
          {"diag_embed",
           [](OpCall& call) {
             return embed_diagonal(call.self(), call.integer("offset", 0), call.integer("dim1", -2),
                                   call.integer("dim2", -1));
           }},
          {"pixel_shuffle", pixel_shuffle},
          {"pixel_unshuffle", pixel_unshuffle},
          {"channel_shuffle native_channel_shuffle", channel_shuffle},
          {"diff", difference},
          {"im2col", image_to_columns},
          {"col2im", columns_to_image},
      });
}

}  // namespace spanlight::aten
