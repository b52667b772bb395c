#include "ui/state/footprint.h"

#include "core/support/error.h"
#include "ui/state/open_model.h"

namespace spanlight::ui {
namespace {

struct CountedFootprint {
  std::shared_ptr<const MemoryUse> memory;
  DeviceLoads loads;
};

CountedFootprint count_footprint(const Origins& origins, const StageIndex* final_stage) {
  if (final_stage == nullptr) return {std::make_shared<MemoryUse>(parameter_memory(origins))};
  try {
    const auto memory = std::make_shared<MemoryUse>(memory_use(final_stage->graph(), origins));
    return {memory, device_loads(final_stage->graph(), *memory)};
  } catch (const Error&) {
    // A tensor too large to address has no size. A run says so, and looking goes on without the figures.
    return {};
  }
}

}  // namespace

Footprint::Footprint(OpenModel& model) : model_(model) {
  pool_.setMaxThreadCount(1);
  connect(&model, &OpenModel::replaced, this, &Footprint::forget);
  connect(&model, &OpenModel::changed, this, [this] {
    if (!model_.ir_stages().empty()) model_.fetch_stage(kFinalStage);
    count();
  });
  connect(&model, &OpenModel::stage_changed, this, &Footprint::count);
}

void Footprint::forget() {
  ++generation_;
  memory_.reset();
  loads_ = {};
  is_counting_ = false;
}

void Footprint::count() {
  const std::shared_ptr<const StageIndex> stage = model_.stage_named(kFinalStage);
  const bool awaits_stage = !stage && !model_.ir_stages().empty();
  if (memory_ || is_counting_ || awaits_stage) return;
  is_counting_ = true;
  pool_.start([this, stage, info = model_.info(), generation = generation_] {
    const auto counted = std::make_shared<CountedFootprint>(count_footprint(info->origins, stage.get()));
    const auto deliver = [this, counted, generation] {
      if (generation != generation_) return;
      is_counting_ = false;
      memory_ = std::move(counted->memory);
      loads_ = std::move(counted->loads);
      emit changed();
    };
    QMetaObject::invokeMethod(this, deliver, Qt::QueuedConnection);
  });
}

}  // namespace spanlight::ui
