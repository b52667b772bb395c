// The devices and backends that the worker offers. The window has no list of its own.
#pragma once

#include <span>

#include "ui/state/query.h"

namespace spanlight::ui {

/// Looking for devices loads their drivers, so it waits until a view wants them.
class DeviceCatalog final : public Query<DevicesRequest> {
 public:
  explicit DeviceCatalog(Jobs& jobs) : Query(jobs), jobs_(jobs) {
    connect(&jobs, &Jobs::machine_changed, this, [this] { clear(); });
  }

  void fetch() { ask_once({}, {"Looking for devices", "list the devices"}); }
  /// Empty until fetched.
  std::span<const DeviceStatus> devices() const {
    return answer() != nullptr ? answer()->devices : std::span<const DeviceStatus>();
  }
  const WorkerMachine& machine() const { return jobs_.machine(); }
  std::span<const BackendInfo> backends() const { return jobs_.backends(); }

 private:
  const Jobs& jobs_;
};

}  // namespace spanlight::ui
