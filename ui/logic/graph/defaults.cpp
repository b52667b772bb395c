#include "ui/logic/graph/defaults.h"

#include <algorithm>
#include <vector>

#include "core/support/text.h"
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

}  // namespace

Defaults::Defaults(const Tally& model)
    : device_(to_string(VirtualDevice::host())), precision_(kPlainPrecision) {
  if (devices_of(model).size() == 1) device_ = model.places.begin()->device;
  if (backends_of(model).size() == 1) backend_ = model.places.begin()->backend;
  if (!model.products.empty() && !model.products.contains(precision_)) precision_ = chief_precision(model);
}

std::string Defaults::placement_of(const Tally& ops) const {
  Names parts;
  for (const auto& [names, usual] :
       {std::pair{devices_of(ops), device_}, {backends_of(ops), to_string(backend_)}}) {
    if (!names.empty() && names != Names{usual}) parts.push_back(join(names, " + "));
  }
  return join(parts, " · ");
}

bool Defaults::is_said(std::string_view precision) const {
  return precision != precision_ && precision != kPlainPrecision;
}

std::string Defaults::unusual_text() const {
  Names parts;
  // Before the `place` stage, no op has a device.
  if (device_ != to_string(VirtualDevice::host()) && device_ != to_string(VirtualDevice()))
    parts.push_back(device_);
  if (backend_ != kNative) parts.push_back(to_string(backend_));
  if (precision_ != kPlainPrecision) parts.push_back("products in " + precision_);
  return join(parts, " · ");
}

}  // namespace spanlight::ui
