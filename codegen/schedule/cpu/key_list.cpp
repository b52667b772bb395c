// Neither way of sorting branches on a key. A short list counts, for a vector of keys at a time, how many
// come before each. A long one is a radix sort from the lowest digit up.
#include "codegen/schedule/cpu/key_list.h"

#include <limits>

#include "codegen/schedule/common/formula_lowering.h"

namespace spanlight::codegen {
namespace {

/// Counting takes a step for each key and each vector, which up to here is less than the digits take.
constexpr int64_t kMostCountedVectors = 12;
/// Wider digits would save passes, but the lines that their buckets fill would not fit the first-level cache.
constexpr int64_t kDigitBits = 8;
constexpr int64_t kBuckets = 256;

}  // namespace

KeyList::KeyList(ProgramBuilder& builder, DType key_dtype, int64_t capacity, int64_t lanes)
    : builder_(&builder),
      lanes_(lanes),
      half_((ceil_divide(capacity, lanes) + 1) * lanes),
      keys_(builder.allocate({"keys", AddressSpace::Private, key_dtype, 2 * half_})),
      positions_(builder.allocate({"positions", AddressSpace::Private,
                                   half_ <= std::numeric_limits<int32_t>::max() ? DType::Int32 : DType::Int64,
                                   2 * half_})) {}

void KeyList::set(const Index& slot, Expr key, Expr position) const {
  store(keys_, slot, key);
  store(positions_, slot, cast(position, positions_.dtype()));
}

Index KeyList::sort(const Index& count) const {
  const Variable start(builder_->integer(0), 1);
  builder_->branch(
      builder_->less(kMostCountedVectors * lanes_, count), [&] { sort_by_digits(count, start); },
      [&] {
        sort_by_ranks(count);
        start.set(builder_->integer(half_));
      });
  return half_at(start);
}

void KeyList::sort_by_ranks(const Index& count) const {
  const Expr ranks =
      builder_->allocate({"ranks", AddressSpace::Private, keys_.dtype(), kMostCountedVectors * lanes_});
  builder_->loop(0, (count + lanes_ - 1) / lanes_, [&](const Index& vector) {
    const Index first = vector * lanes_;
    const Index slot = first + builder_->lane(lanes_);
    const Expr own = key(slot);
    const Variable rank(own.like(0), lanes_);
    const auto count_if = [&](Expr is_before) { rank.set(rank.get() + cast(is_before, own.dtype())); };
    // Of equal keys, the one in the earlier slot comes first.
    builder_->loop(0, first, [&](const Index& other) { count_if(key(other) <= own); });
    builder_->loop(first, builder_->minimum(first + lanes_, count), [&](const Index& other) {
      const Expr other_key = key(other);
      count_if((other_key < own) | (equal(other_key, own) & builder_->less(other, slot)));
    });
    builder_->loop(first + lanes_, count, [&](const Index& other) { count_if(key(other) < own); });
    store(ranks, slot, rank.get());
  });
  builder_->loop(0, count,
                 [&](const Index& slot) { move(slot, as_index(load(ranks, slot), {0, half_ - 1}) + half_); });
}

std::pair<Expr, Expr> KeyList::extremes(const Index& count) const {
  const Expr first = key(0);
  const Variable least(first, lanes_);
  const Variable greatest(first, lanes_);
  builder_->loop(0, (count + lanes_ - 1) / lanes_, [&](const Index& vector) {
    const Index slot = (vector * lanes_) + builder_->lane(lanes_);
    const Expr keys = select(builder_->less(slot, count), key(slot), first);
    least.set(minimum(least.get(), keys));
    greatest.set(maximum(greatest.get(), keys));
  });
  return {combine_lanes(Primitive::Min, least.get()), combine_lanes(Primitive::Max, greatest.get())};
}

// The digits are those of a key's distance from the least one, so that small integers of any dtype take few
// passes. A distance may wrap to a negative number, whose digits are still right.
void KeyList::sort_by_digits(const Index& count, const Variable& start) const {
  const Expr next_slots =
      builder_->allocate({"buckets", AddressSpace::Private, positions_.dtype(), kBuckets});
  const Expr one = next_slots.like(1);
  const std::pair<Expr, Expr> range = extremes(count);
  const Expr least = range.first;
  const Expr greatest = range.second;
  builder_->loop(0, size_of(keys_.dtype()), [&](const Index& pass) {
    const auto digits_from_pass = [&](Expr of_key) {
      return apply(Opcode::ShiftRight,
                   {of_key - least, cast(builder_->value(pass * kDigitBits), keys_.dtype())});
    };
    builder_->branch(differ(digits_from_pass(greatest), least.like(0)), [&] {
      const Index from = half_at(start);
      const Index to = Index(half_) - from;
      const auto count_in_bucket = [&](Expr of_key) {
        const Index bucket = as_index(digits_from_pass(of_key) & least.like(kBuckets - 1), {0, kBuckets - 1});
        const Expr earlier = load(next_slots, bucket);
        store(next_slots, bucket, earlier + one);
        return as_index(earlier, {0, half_ - 1});
      };
      builder_->loop(0, kBuckets / lanes_, [&](const Index& vector) {
        store(next_slots, (vector * lanes_) + builder_->lane(lanes_), one.like(0));
      });
      builder_->loop(0, count, [&](const Index& slot) { count_in_bucket(key(from + slot)); });
      const Variable total(one.like(0), 1);
      builder_->loop(0, kBuckets, [&](const Index& bucket) {
        const Expr size = load(next_slots, bucket);
        store(next_slots, bucket, total.get());
        total.set(total.get() + size);
      });
      builder_->loop(0, count, [&](const Index& slot) {
        const Expr moved_key = key(from + slot);
        const Expr moved_position = position(from + slot);
        set(to + count_in_bucket(moved_key), moved_key, moved_position);
      });
      start.set(builder_->value(to));
    });
  });
}

}  // namespace spanlight::codegen
