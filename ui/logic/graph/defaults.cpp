#include "ui/logic/graph/defaults.h"

#include <algorithm>
#include <map>
#include <vector>

#include "core/support/text.h"
#include "ui/logic/graph/box_tree.h"
#include "ui/logic/precisions.h"

namespace spanlight::ui {
namespace {

using Names = std::vector<std::string>;

template <typename NameOf>
Names distinct(const Tally& tally, const NameOf& name_of) {
  Names names;
  for (const Place& place : tally.places) {
    if (std::string name = name_of(place); std::ranges::count(names, name) == 0)
      names.push_back(std::move(name));
  }
  return names;
}

Names devices_of(const Tally& tally) {
  return distinct(tally, [](const Place& place) { return place.device; });
}

Names backends_of(const Tally& tally) {
  return distinct(tally, [](const Place& place) { return to_string(place.backend); });
}

/// Each card asks anew, so of a large model only so many items, evenly spread, have a vote.
constexpr size_t kMostVoters = 500;

std::vector<const Tally*> voters_of(const BoxTree& tree) {
  const Tally& model = tree[kRootItem].tally;
  if (model.places.size() <= 1 && model.products.size() <= 1) return {&model};
  std::vector<const Tally*> ops;
  const size_t step = (tree.items().size() / kMostVoters) + 1;
  for (size_t index = 0; index < tree.items().size(); index += step) {
    if (const Item& item = tree.items()[index]; item.kind() == ItemKind::Node) ops.push_back(&item.tally);
  }
  return ops;
}

using Votes = std::map<std::string, int>;

/// A tie goes to `usual`.
std::string winner(Votes& votes, const std::string& usual) {
  const int usual_votes = votes[usual];
  const auto most = std::ranges::max_element(votes, {}, &Votes::value_type::second);
  return most->second > usual_votes ? most->first : usual;
}

}  // namespace

Defaults::Defaults(const BoxTree& tree) : Defaults(voters_of(tree)) {}

Defaults::Defaults(const std::vector<const Tally*>& ops) {
  Votes devices;
  Votes backends;
  Votes precisions;
  for (const Tally* op : ops) {
    for (const Place& place : op->places) {
      ++devices[place.device];
      ++backends[to_string(place.backend)];
    }
    for (const auto& [precision, work] : op->products) ++precisions[precision];
  }
  device_ = winner(devices, to_string(VirtualDevice::host()));
  backend_ = winner(backends, to_string(kNative));
  precision_ = winner(precisions, std::string(kPlainPrecision));
}

std::string Defaults::placement_of(const Tally& ops) const {
  Names parts;
  for (const auto& [names, usual] : {std::pair{devices_of(ops), device_}, {backends_of(ops), backend_}}) {
    if (!names.empty() && names != Names{usual}) parts.push_back(join(names, " + "));
  }
  return join(parts, " · ");
}

bool Defaults::is_said(std::string_view precision) const { return precision != precision_; }

std::string Defaults::unusual_text() const {
  Names parts;
  // Before the `place` stage, no op has a device.
  if (device_ != to_string(VirtualDevice::host()) && device_ != to_string(VirtualDevice()))
    parts.push_back(device_);
  if (backend_ != to_string(kNative)) parts.push_back(backend_);
  if (precision_ != kPlainPrecision) parts.push_back("products in " + precision_);
  return join(parts, " · ");
}

}  // namespace spanlight::ui
