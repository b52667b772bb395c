// Decides what to measure next, until the time is up or nothing more is worth a trial.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "app/tune/bench.h"
#include "core/protocol/tune.h"

namespace spanlight::tuning {

/// Either may throw anything but an Error to end the search.
struct Listener {
  std::function<void(const std::string& activity)> on_activity;
  std::function<void(const TuneReport& so_far)> on_report;
};

/// The report starts with `notes`. Throws where no rules are within the error.
TuneReport search(Bench& bench, const TuneRequest& request, const Listener& listener,
                  std::vector<std::string> notes = {});

}  // namespace spanlight::tuning
