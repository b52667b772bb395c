// The trees are paired from the roots down. At each pair of layers:
//
// 1. If a layer deep within one has the other's paths, all around it is a wrapper, and it takes the place.
// 2. Children with the same name pair up. Numbered ones, such as `0` or `block3`, are aligned as two
//    sequences, since an inserted one renumbers all that follow.
// 3. The children that are left pair up where their structures agree: they were renamed.
//
// At the end, what is still left is sought under other parents.
#include "core/analysis/tree_alignment.h"

#include <algorithm>
#include <array>
#include <map>
#include <tuple>

#include "core/analysis/roles.h"
#include "core/support/hashing.h"

namespace spanlight {
namespace {

constexpr int kMostWrappers = 4;
/// The share of its structure that a renamed layer must keep.
constexpr double kLeastLikeness = 0.6;
/// What an equal name adds to a likeness, which lies between 0 and 1. So it decides only between near equals.
constexpr double kSameNameBonus = 0.05;
/// How much further than their lengths differ two sequences may be shifted.
constexpr int64_t kMostShift = 8;
/// Beyond so many pairs to weigh, only names count.
constexpr int64_t kMostPairsWeighed = 1'000'000;

using Layers = std::vector<uint32_t>;
/// Sorted, with repeats.
using Hashes = std::vector<uint64_t>;

size_t count_common(const Hashes& left, const Hashes& right) {
  size_t count = 0;
  for (auto one = left.begin(), other = right.begin(); one != left.end() && other != right.end();) {
    const auto order = *one <=> *other;
    count += order == 0 ? 1 : 0;
    if (order <= 0) ++one;
    if (order >= 0) ++other;
  }
  return count;
}

uint64_t hash_all(const Hashes& hashes) {
  uint64_t hash = 0;
  for (const uint64_t part : hashes) hash = combine_hashes(hash, part);
  return hash;
}

/// Of a layer and all within it.
struct Features {
  Hashes structure;
  Hashes content;

  size_t size() const { return structure.size() + content.size(); }
  size_t common_with(const Features& other) const {
    return count_common(structure, other.structure) + count_common(content, other.content);
  }
  friend bool operator==(const Features&, const Features&) = default;
};

double share_of_larger(size_t common, size_t left, size_t right) {
  return static_cast<double>(common) / static_cast<double>(std::max({left, right, size_t{1}}));
}

double likeness(const Features& left, const Features& right) {
  return share_of_larger(left.common_with(right), left.size(), right.size());
}

double structural_likeness(const Features& left, const Features& right) {
  return share_of_larger(count_common(left.structure, right.structure), left.structure.size(),
                         right.structure.size());
}

/// `block` of `block12`, and nothing of `12`.
std::string_view stem_of(std::string_view name) {
  return name.substr(0, name.find_last_not_of("0123456789") + 1);
}

bool is_numbered(std::string_view name) { return stem_of(name).size() < name.size(); }

class Tree {
 public:
  explicit Tree(const std::vector<TreeLayer>& layers)
      : counterparts(layers.size()),
        layers_(layers),
        children_(layers.size()),
        sizes_(layers.size()),
        features_(layers.size()) {
    for (uint32_t layer = 1; layer < layers.size(); ++layer) children_[parent(layer)].push_back(layer);
    for (size_t layer = layers.size(); layer-- > 0;) {
      sizes_[layer] += layers[layer].structure.size();
      if (layer > 0) sizes_[layers[layer].parent] += sizes_[layer];
    }
  }

  uint32_t count() const { return layers_.size(); }
  const std::string& name(uint32_t layer) const { return layers_[layer].name; }
  uint32_t parent(uint32_t layer) const { return layers_[layer].parent; }
  const Layers& children(uint32_t layer) const { return children_[layer]; }
  size_t structure_size(uint32_t layer) const { return sizes_[layer]; }
  bool is_empty(uint32_t layer) const { return sizes_[layer] == 0; }
  /// Whether neither it nor any layer within it has a counterpart.
  bool is_free(uint32_t layer) const {
    return !counterparts[layer].layer && !counterparts[layer].holds_pairs;
  }

  /// Those that are free and not empty.
  Layers open_children(uint32_t layer) const {
    Layers open = children(layer);
    std::erase_if(open, [this](uint32_t child) { return !is_free(child) || is_empty(child); });
    return open;
  }

  const Features& features(uint32_t layer) {
    if (!features_[layer]) features_[layer] = gather(layer, /*with_paths=*/false);
    return *features_[layer];
  }

  /// Each feature is bound to its path from `layer`, without the numbers in that.
  Features features_by_path(uint32_t layer) const { return gather(layer, /*with_paths=*/true); }

  void set_counterpart(uint32_t layer, uint32_t other, Naming naming) {
    counterparts[layer] = {other, naming};
    while (layer > 0 && is_free(parent(layer))) {
      layer = parent(layer);
      counterparts[layer].holds_pairs = true;
    }
  }

  std::vector<Counterpart> counterparts;

 private:
  Features gather(uint32_t top, bool with_paths) const {
    Features found;
    for (std::vector<std::pair<uint32_t, uint64_t>> pending{{top, 0}}; !pending.empty();) {
      const auto [layer, path] = pending.back();
      pending.pop_back();
      for (const uint64_t hash : layers_[layer].structure)
        found.structure.push_back(combine_hashes(path, hash));
      for (const uint64_t hash : layers_[layer].content) found.content.push_back(combine_hashes(path, hash));
      for (const uint32_t child : children(layer))
        pending.emplace_back(child, with_paths ? combine_hashes(path, hash_text(stem_of(name(child)))) : 0);
    }
    std::ranges::sort(found.structure);
    std::ranges::sort(found.content);
    return found;
  }

  const std::vector<TreeLayer>& layers_;
  std::vector<Layers> children_;
  std::vector<size_t> sizes_;
  std::vector<std::optional<Features>> features_;
};

/// A layer within a wrapper, and how many features it has in common with the layer that is sought.
struct Wrapped {
  uint32_t layer = 0;
  size_t common = 0;
};

Wrapped find_wrapped(const Tree& tree, uint32_t wrapper, const Features& sought, int depth = kMostWrappers) {
  Wrapped best;
  for (const uint32_t child : depth > 0 ? tree.open_children(wrapper) : Layers()) {
    if (2 * tree.structure_size(child) < sought.structure.size()) continue;
    const Features own = tree.features_by_path(child);
    const bool has_half = 2 * count_common(own.structure, sought.structure) >= sought.structure.size();
    for (const Wrapped found : {Wrapped{child, has_half ? own.common_with(sought) : 0},
                                find_wrapped(tree, child, sought, depth - 1)}) {
      if (found.common > best.common) best = found;
    }
  }
  return best;
}

std::vector<std::string_view> sorted_names(const Tree& tree, const Layers& layers) {
  std::vector<std::string_view> names;
  for (const uint32_t layer : layers) names.emplace_back(tree.name(layer));
  std::ranges::sort(names);
  return names;
}

/// The numbered children by their stems, each series in the order of its numbers.
std::map<std::string_view, Layers> series_in(const Tree& tree, uint32_t parent) {
  std::map<std::string_view, Layers> series;
  for (const uint32_t child : tree.open_children(parent)) {
    if (is_numbered(tree.name(child))) series[stem_of(tree.name(child))].push_back(child);
  }
  const auto by_number = [&](uint32_t layer) {
    return std::pair(tree.name(layer).size(), std::string_view(tree.name(layer)));
  };
  for (auto& [stem, layers] : series) std::ranges::sort(layers, {}, by_number);
  return series;
}

class Aligner {
 public:
  Aligner(const std::vector<TreeLayer>& a, const std::vector<TreeLayer>& b) : a_(a), b_(b) {}

  TreeAlignment align() {
    pair(0, 0, Naming::Same);
    pair_moved_layers(/*by_content=*/true);
    pair_moved_layers(/*by_content=*/false);
    return {std::move(a_.counterparts), std::move(b_.counterparts)};
  }

 private:
  using Pairs = std::vector<std::pair<uint32_t, uint32_t>>;

  void pair(uint32_t a, uint32_t b, Naming naming) {
    std::tie(a, b) = without_wrappers(a, b);
    a_.set_counterpart(a, b, naming);
    b_.set_counterpart(b, a, naming);
    const std::map<std::string_view, Layers> series_b = series_in(b_, b);
    for (const auto& [stem, layers] : series_in(a_, a)) {
      if (series_b.contains(stem)) pair_series(layers, series_b.at(stem));
    }
    pair_by_name(a, b, [&](uint32_t one, uint32_t other) {
      return !is_numbered(a_.name(one)) && !a_.is_empty(one) && !b_.is_empty(other);
    });
    pair_renamed(a_.open_children(a), b_.open_children(b));
    // A layer that has lost all its ops is still that layer, unless its number went to another.
    pair_by_name(a, b, [&](uint32_t one, uint32_t other) {
      const bool is_half_empty = a_.is_empty(one) != b_.is_empty(other);
      return is_half_empty ? a_.children(a).size() == b_.children(b).size() || !is_numbered(a_.name(one))
                           : a_.is_empty(one);
    });
  }

  std::pair<uint32_t, uint32_t> without_wrappers(uint32_t a, uint32_t b) const {
    const bool has_same_children =
        sorted_names(a_, a_.open_children(a)) == sorted_names(b_, b_.open_children(b));
    if (a_.is_empty(a) || b_.is_empty(b)) return {a, b};
    // With one child each, a wrapper may have the name of what the other holds.
    if (has_same_children && a_.open_children(a).size() != 1) return {a, b};
    const Features of_a = a_.features_by_path(a);
    const Features of_b = b_.features_by_path(b);
    const Wrapped in_a = find_wrapped(a_, a, of_b);
    const Wrapped in_b = find_wrapped(b_, b, of_a);
    const bool is_clearly_better = 2 * std::max(in_a.common, in_b.common) > 3 * of_a.common_with(of_b);
    if (!is_clearly_better) return {a, b};
    return in_a.common > in_b.common ? std::pair(in_a.layer, b) : std::pair(a, in_b.layer);
  }

  template <typename Condition>
  void pair_by_name(uint32_t a, uint32_t b, Condition may_pair) {
    std::map<std::string_view, uint32_t> by_name;
    for (const uint32_t child : b_.children(b)) by_name.emplace(b_.name(child), child);
    for (const uint32_t child : a_.children(a)) {
      const auto found = by_name.find(a_.name(child));
      if (found == by_name.end() || !a_.is_free(child) || !b_.is_free(found->second)) continue;
      if (may_pair(child, found->second)) pair(child, found->second, Naming::Same);
    }
  }

  /// Above 0 where the two may be a pair.
  double score(uint32_t a, uint32_t b) {
    constexpr double kAnyPair = 0.001;
    const Features& of_a = a_.features(a);
    const Features& of_b = b_.features(b);
    const double score = likeness(of_a, of_b) + (a_.name(a) == b_.name(b) ? kSameNameBonus : 0);
    // Two activations have nothing in common but their place.
    const bool are_plain =
        of_a.content.empty() && of_b.content.empty() && a_.children(a).empty() && b_.children(b).empty();
    return score + (are_plain ? kAnyPair : 0);
  }

  /// The pairs with the best total score that keep both orders: Needleman and Wunsch's method, within a band
  /// around the diagonal. Row `i` of the table is about the first `i` of `a`, and its cell `k` about the
  /// first `i + lowest + k` of `b`.
  Pairs align_sequences(const Layers& a, const Layers& b) {
    const int64_t rows = std::ssize(a);
    const int64_t longer_by = std::ssize(b) - rows;
    const int64_t lowest = std::min<int64_t>(longer_by, 0) - kMostShift;
    const int64_t width = std::abs(longer_by) + (2 * kMostShift) + 1;
    if (rows * width > kMostPairsWeighed) return same_names(a, b);
    std::vector<double> table((rows + 1) * width);
    const auto total = [&](int64_t i, int64_t j) {
      const int64_t cell = j - i - lowest;
      return cell >= 0 && cell < width ? table[(i * width) + cell] : -1;
    };
    for (int64_t i = 1; i <= rows; ++i) {
      const int64_t last = std::min(std::ssize(b), i + lowest + width - 1);
      for (int64_t j = std::max<int64_t>(i + lowest, 1); j <= last; ++j) {
        table[(i * width) + j - i - lowest] =
            std::max({total(i - 1, j - 1) + score(a[i - 1], b[j - 1]), total(i - 1, j), total(i, j - 1)});
      }
    }
    Pairs pairs;
    for (int64_t i = rows, j = std::ssize(b); i > 0 && j > 0;) {
      if (total(i, j) == total(i - 1, j)) {
        --i;
      } else if (total(i, j) == total(i, j - 1)) {
        --j;
      } else {
        pairs.emplace_back(a[--i], b[--j]);
      }
    }
    return pairs;
  }

  Pairs same_names(const Layers& a, const Layers& b) const {
    std::map<std::string_view, uint32_t> by_name;
    for (const uint32_t layer : b) by_name.emplace(b_.name(layer), layer);
    Pairs pairs;
    for (const uint32_t layer : a) {
      if (by_name.contains(a_.name(layer))) pairs.emplace_back(layer, by_name.at(a_.name(layer)));
    }
    return pairs;
  }

  void pair_series(const Layers& a, const Layers& b) {
    const auto is_unchanged = [this](uint32_t one, uint32_t other) {
      return a_.name(one) == b_.name(other) && a_.features(one) == b_.features(other);
    };
    const auto [rest_of_a, rest_of_b] = std::ranges::mismatch(a, b, is_unchanged);
    Pairs pairs = align_sequences({rest_of_a, a.end()}, {rest_of_b, b.end()});
    for (size_t index = 0; index < static_cast<size_t>(rest_of_a - a.begin()); ++index)
      pairs.emplace_back(a[index], b[index]);
    const Naming shifted =
        a.size() == b.size() && pairs.size() == a.size() ? Naming::Renamed : Naming::Renumbered;
    for (const auto& [one, other] : pairs)
      pair(one, other, a_.name(one) == b_.name(other) ? Naming::Same : shifted);
  }

  /// Whether two layers of one series are the same in more than the structure that all its layers share.
  bool has_moved_in_series(uint32_t a, uint32_t b) {
    const Hashes& content = a_.features(a).content;
    return content.empty() || 2 * count_common(content, b_.features(b).content) > content.size();
  }

  void pair_renamed(const Layers& a, const Layers& b) {
    if (std::ssize(a) * std::ssize(b) > kMostPairsWeighed) return;
    std::vector<std::tuple<double, uint32_t, uint32_t>> candidates;
    for (const uint32_t one : a) {
      for (const uint32_t other : b) {
        if (structural_likeness(a_.features(one), b_.features(other)) < kLeastLikeness) continue;
        const bool is_one_series = is_numbered(a_.name(one)) && is_numbered(b_.name(other)) &&
                                   stem_of(a_.name(one)) == stem_of(b_.name(other));
        if (is_one_series && !has_moved_in_series(one, other)) continue;
        candidates.emplace_back(-likeness(a_.features(one), b_.features(other)), one, other);
      }
    }
    std::ranges::sort(candidates);
    for (const auto& [unlikeness, one, other] : candidates) {
      if (!a_.is_free(one) || !b_.is_free(other)) continue;
      const bool is_wrapper =
          (is_wrapper_name(a_.name(one)) || is_wrapper_name(b_.name(other))) && !a_.children(one).empty();
      pair(one, other, is_wrapper || a_.name(one) == b_.name(other) ? Naming::Same : Naming::Renamed);
    }
  }

  /// The nearest layer around this one that has a counterpart, as the first tree numbers it.
  uint32_t paired_ancestor(const Tree& tree, uint32_t layer) const {
    while (layer > 0 && !tree.counterparts[layer].layer) layer = tree.parent(layer);
    return &tree == &a_ ? layer : tree.counterparts[layer].layer.value_or(0);
  }

  /// Equal content is sought in all of the other tree. Structure alone is too common for that: it counts only
  /// within a pair of layers, where they have been regrouped.
  void pair_moved_layers(bool by_content) {
    std::map<uint64_t, std::array<Layers, 2>> alike;
    for (Tree* tree : {&a_, &b_}) {
      for (uint32_t layer = 1; layer < tree->count(); ++layer) {
        if (!tree->is_free(layer) || tree->is_empty(layer)) continue;
        const Features& features = tree->features(layer);
        if (by_content && features.content.empty()) continue;
        const uint64_t detail = by_content ? hash_all(features.content) : paired_ancestor(*tree, layer);
        alike[combine_hashes(hash_all(features.structure), detail)][tree == &a_ ? 0 : 1].push_back(layer);
      }
    }
    Pairs pairs;
    for (const auto& [key, sides] : alike) {
      if (sides[0].size() != sides[1].size()) continue;
      for (size_t index = 0; index < sides[0].size(); ++index)
        pairs.emplace_back(sides[0][index], sides[1][index]);
    }
    // Parents first, since they take their children along.
    std::ranges::sort(pairs);
    for (const auto& [one, other] : pairs) {
      const bool is_regrouped = by_content || is_regrouping(one, other);
      if (a_.is_free(one) && b_.is_free(other) && is_regrouped) pair(one, other, Naming::Renamed);
    }
  }

  /// Two blocks that were found to differ do not pair up part by part: one of the two layers must lie
  /// directly in what is paired, or beside something that is.
  bool is_regrouping(uint32_t a, uint32_t b) const {
    const bool are_siblings = a_.counterparts[a_.parent(a)].layer == b_.parent(b);
    return !are_siblings && (!a_.is_free(a_.parent(a)) || !b_.is_free(b_.parent(b)));
  }

  Tree a_;
  Tree b_;
};

}  // namespace

TreeAlignment align_trees(const std::vector<TreeLayer>& a, const std::vector<TreeLayer>& b) {
  return Aligner(a, b).align();
}

}  // namespace spanlight
