#include "app/scaling/split.h"

#include <algorithm>
#include <cctype>
#include <map>
#include <set>

#include "app/backends/backends.h"
#include "core/analysis/roles.h"
#include "core/passes/scope_rules.h"
#include "core/protocol/scaling_text.h"
#include "core/runtime/device_loads.h"
#include "core/support/error.h"

namespace spanlight {
namespace {

constexpr size_t kNever = SIZE_MAX;
/// How often a plan is made anew with the memory that the last one turned out to need.
constexpr int kMostAttempts = 4;

/// A layer that goes to one device whole.
struct Piece {
  ScopeId scope;
  double bytes = 0;
};

/// By scope, the place of the first op that runs within it.
std::vector<size_t> first_ops(const Graph& graph, const Origins& origins) {
  std::vector<size_t> first(origins.scopes().size(), kNever);
  size_t place = 0;
  for (const Node* node : graph.all_nodes()) {
    if (node->is("constant") || node->is("input")) continue;
    for (ScopeId scope = origins[node->home()].scope; first[scope.value] == kNever;
         scope = origins[scope].parent)
      first[scope.value] = place;
    ++place;
  }
  return first;
}

/// The blocks and the layers around them, in the order they run. One of more than `largest` bytes gives way
/// to the layers within it.
std::vector<Piece> pieces_of(const Graph& graph, const Origins& origins, const MemoryUse& memory,
                             double largest) {
  const Roles roles(origins);
  const std::vector<size_t> first = first_ops(graph, origins);
  std::vector<Piece> pieces;
  for (std::vector<ScopeId> open{kRootScope}; !open.empty();) {
    const ScopeId scope = open.back();
    open.pop_back();
    const MemoryBytes& held = memory.by_scope[scope.value].bytes;
    const auto bytes = static_cast<double>(held.weights + held.state);
    const Role& role = roles[roles.of(scope)];
    const bool only_holds_layers = scope == kRootScope || (role.is_container && !role.glob.ends_with('*'));
    const std::vector<ScopeId>& children = origins[scope].children;
    if (!children.empty() && (only_holds_layers || bytes > largest)) {
      open.insert(open.end(), children.begin(), children.end());
    } else if (scope != kRootScope && first[scope.value] != kNever) {
      pieces.push_back({scope, bytes});
    }
  }
  std::ranges::sort(pieces, {}, [&](const Piece& piece) { return first[piece.scope.value]; });
  return pieces;
}

/// The device of each piece, where each in turn takes what its `limits` allow. Empty where some are left
/// over.
std::vector<size_t> fill(const std::vector<Piece>& pieces, std::vector<double> limits) {
  std::vector<size_t> devices;
  size_t device = 0;
  for (const Piece& piece : pieces) {
    while (device < limits.size() && piece.bytes > limits[device]) ++device;
    if (device == limits.size()) return {};
    limits[device] -= piece.bytes;
    devices.push_back(device);
  }
  return devices;
}

/// `reserved` is what each device needs besides its pieces.
std::vector<size_t> share_out(const std::vector<Piece>& pieces, const std::vector<DeviceRoom>& rooms,
                              const std::vector<double>& reserved) {
  const auto filled_to = [&](double fraction, size_t devices) {
    std::vector<double> limits;
    for (size_t device = 0; device < devices; ++device)
      limits.push_back((fraction * static_cast<double>(rooms[device].bytes)) - reserved[device]);
    return fill(pieces, std::move(limits));
  };
  size_t devices = rooms.size();
  if (devices > 1 && parse_device(rooms.back().device).is_host()) {
    if (!filled_to(1, devices - 1).empty()) {
      --devices;
    } else if (std::vector<size_t> spilt = filled_to(1, devices); !spilt.empty()) {
      return spilt;
    }
  }
  double too_little = 0;
  double enough = 1;
  while (filled_to(enough, devices).empty()) enough *= 2;
  for (int step = 0; step < 50; ++step) {
    const double middle = (too_little + enough) / 2;
    (filled_to(middle, devices).empty() ? too_little : enough) = middle;
  }
  return filled_to(enough, devices);
}

/// `layers.1?` for `layers.12`, if all that it matches is on the same device. Otherwise the path.
std::string widest_glob(const Origins& origins, ScopeId scope, const std::map<ScopeId, size_t>& device_of) {
  const std::string& path = origins[scope].path;
  if (std::isdigit(static_cast<unsigned char>(path.back())) == 0) return path;
  const std::string glob = path.substr(0, path.size() - 1) + '?';
  int matches = 0;
  for (uint32_t other = 0; other < origins.scopes().size(); ++other) {
    if (!names_scope(glob, origins.scopes()[other].path)) continue;
    const auto placed = device_of.find({other});
    if (placed == device_of.end() || placed->second != device_of.at(scope)) return path;
    ++matches;
  }
  return matches > 1 ? glob : path;
}

/// A layer around several pieces has ops of its own, such as a residual. It goes where its first piece does,
/// and its rule comes before theirs.
std::vector<std::string> rules_for(const Origins& origins, const SplitPlan& plan) {
  std::map<ScopeId, size_t> device_of;
  std::vector<ScopeId> in_order;
  for (size_t device = 0; device < plan.parts.size(); ++device) {
    for (const ScopeId piece : plan.parts[device].scopes) {
      const auto known = static_cast<ptrdiff_t>(in_order.size());
      for (ScopeId scope = piece; device_of.emplace(scope, device).second; scope = origins[scope].parent)
        in_order.insert(in_order.begin() + known, scope);
    }
  }
  std::vector<std::string> rules;
  std::set<std::string> globs;
  for (const ScopeId scope : in_order) {
    if (device_of.at(scope) == device_of.at(origins[scope].parent)) continue;
    const std::string glob = widest_glob(origins, scope, device_of);
    if (globs.insert(glob).second)
      rules.push_back(cat(glob, '=', plan.parts[device_of.at(scope)].room.device));
  }
  return rules;
}

SplitPlan plan_of(const Origins& origins, const std::vector<Piece>& pieces,
                  const std::vector<size_t>& devices, const std::vector<DeviceRoom>& rooms) {
  SplitPlan plan{.device = rooms[devices.empty() ? 0 : devices.front()].device};
  for (const DeviceRoom& room : rooms) plan.parts.push_back({room});
  for (size_t index = 0; index < pieces.size(); ++index)
    plan.parts[devices[index]].scopes.push_back(pieces[index].scope);
  for (SplitPart& part : plan.parts) {
    if (!part.scopes.empty()) part.layers = origins[part.scopes.front()].path;
    if (part.scopes.size() > 1) part.layers += " to " + origins[part.scopes.back()].path;
  }
  if (pieces.empty()) plan.parts.front().layers = "the model";
  plan.rules = rules_for(origins, plan);
  return plan;
}

void add_loads(SplitPlan& plan, const Graph& graph, const Origins& origins) {
  MemoryUse memory = memory_use(graph, origins);
  for (const CopyRoute& route : device_loads(graph, memory).routes) plan.copied_bytes += route.bytes;
  for (SplitPart& part : plan.parts) part.memory = memory.by_device[part.room.device];
}

}  // namespace

SplitPlan plan_split(const Origins& origins, const ModelOptions& options, std::vector<DeviceRoom> rooms,
                     const Lower& lower) {
  std::ranges::stable_partition(rooms,
                                [](const DeviceRoom& room) { return !parse_device(room.device).is_host(); });
  const std::shared_ptr<const Graph> whole = lower(with_split(options, {.device = rooms.front().device}));
  const MemoryUse memory = memory_use(*whole, origins);
  // A piece that takes more than half a device leaves too much of one unused.
  const double largest = static_cast<double>(std::ranges::min(rooms, {}, &DeviceRoom::bytes).bytes) / 2;
  const std::vector<Piece> pieces = pieces_of(*whole, origins, memory, largest);
  std::vector<double> reserved(rooms.size());
  for (int attempt = 1;; ++attempt) {
    const std::vector<size_t> devices =
        pieces.empty() ? std::vector<size_t>() : share_out(pieces, rooms, reserved);
    SplitPlan plan = plan_of(origins, pieces, devices, rooms);
    add_loads(plan, *lower(with_split(options, plan)), origins);
    // The first attempt only tells each device's arena, and what else its pieces leave out.
    if ((attempt > 1 && fits(plan)) || attempt == kMostAttempts || rooms.size() == 1) return plan;
    std::vector<double> besides;
    for (const SplitPart& part : plan.parts) besides.push_back(static_cast<double>(part.memory.total()));
    for (size_t index = 0; index < pieces.size(); ++index) besides[devices[index]] -= pieces[index].bytes;
    std::ranges::transform(reserved, besides, reserved.begin(), std::ranges::max);
  }
}

std::vector<DeviceRoom> own_device_rooms() {
  std::vector<DeviceRoom> gpus;
  std::vector<DeviceRoom> host;
  for (const DeviceStatus& status : survey_devices()) {
    if (!status.available || status.memory_bytes <= 0) continue;
    const VirtualDevice device = parse_device(status.name);
    // One GPU may be offered by two drivers, so only one kind counts: the last that is registered.
    if (!device.is_host() && !gpus.empty() && parse_device(gpus.back().device).kind != device.kind)
      gpus.clear();
    (device.is_host() ? host : gpus).push_back({status.name, status.memory_bytes});
  }
  gpus.insert(gpus.end(), host.begin(), host.end());
  require(!gpus.empty(), "No device of this machine tells its memory. Type them, as in 4x80GB.");
  return gpus;
}

}  // namespace spanlight
