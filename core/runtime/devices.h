// The devices that one program has opened.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <utility>

#include "core/runtime/device.h"

namespace spanlight {

class Devices {
 public:
  explicit Devices(DeviceProvider provider) : provider_(std::move(provider)) {}

  /// Opens each on first use.
  Device& get(const VirtualDevice& device, Backend backend) {
    std::shared_ptr<Device>& opened = opened_[{to_string(device), backend}];
    if (!opened) opened = provider_(device, backend);
    return *opened;
  }

  /// Null for the host.
  DeviceQueue* queue(const VirtualDevice& device) {
    return device.is_host() ? nullptr : get(device, kNative).queue();
  }

 private:
  DeviceProvider provider_;
  std::map<std::pair<std::string, Backend>, std::shared_ptr<Device>> opened_;
};

}  // namespace spanlight
