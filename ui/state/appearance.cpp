#include "ui/state/appearance.h"

#include "ui/logic/noise_grades.h"
#include "ui/logic/rules.h"
#include "ui/state/results.h"

namespace spanlight::ui {

Appearance::Appearance(const OpenModel& model, const Results& results, const Jobs& jobs, SpanNaming naming)
    : model_(model), results_(results), jobs_(jobs), naming_(naming) {
  // Slots run in the order of their connections, so `results` has followed the model by then.
  connect(&model, &OpenModel::replaced, this, &Appearance::follow_model);
  connect(&results, &Results::accuracy_changed, this, &Appearance::take_accuracy);
  connect(&results, &Results::torch_times_changed, this, [this] {
    leave_missing_colouring();
    emit colouring_changed();
  });
  connect(&results, &Results::first_profile_made, this, [this] {
    if (colour_by_ == ColourBy::OpClass) set_colour_by(ColourBy::Time);
  });
}

void Appearance::set_naming(SpanNaming naming) {
  naming_ = naming;
  emit naming_changed();
}

void Appearance::set_colour_by(ColourBy colour_by) {
  colour_by_ = colour_by;
  emit colouring_changed();
}

std::shared_ptr<const Overlay> Appearance::overlay(ColourBy colouring) const {
  const auto found = overlays_.find(colouring);
  return found == overlays_.end() ? nullptr : found->second;
}

void Appearance::set_overlay(ColourBy colouring, std::shared_ptr<const Overlay> overlay) {
  overlays_[colouring] = std::move(overlay);
  leave_missing_colouring();
  emit colouring_changed();
}

void Appearance::take_accuracy() {
  for (const auto& [colouring, kind] : {std::pair(ColourBy::OwnNoise, NoiseKind::Own),
                                        {ColourBy::AccumulatedNoise, NoiseKind::Accumulated}}) {
    Overlay noise = noise_overlay(*results_.accuracy(), kind);
    noise.revision = results_.accuracy_revision();
    set_overlay(colouring, std::make_shared<const Overlay>(std::move(noise)));
  }
}

void Appearance::follow_model(const PreviousModel& previous) {
  hues_ = PlacementHues(jobs_.backends());
  colour_by_ =
      colouring_after(previous.same_file ? previous.options : ModelOptions{}, model_.options(), colour_by_);
  if (!previous.same_file || !same_origins(previous.info->origins, model_.info()->origins)) overlays_.clear();
  leave_missing_colouring();
}

void Appearance::leave_missing_colouring() {
  const bool lacks_times = colour_by_ == ColourBy::Time && results_.timings() == nullptr;
  const bool lacks_errors = colour_by_ == ColourBy::Error && results_.verification() == nullptr;
  const bool lacks_overlay =
      colour_by_ > ColourBy::Error && colour_by_ <= ColourBy::Change && !overlay(colour_by_);
  const bool lacks_record = colour_by_ == ColourBy::TorchTime && results_.torch_times() == nullptr;
  if (lacks_times || lacks_errors || lacks_overlay || lacks_record) colour_by_ = ColourBy::OpClass;
}

}  // namespace spanlight::ui
