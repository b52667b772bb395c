#include "ui/state/appearance.h"

#include "ui/logic/rules.h"
#include "ui/state/results.h"

namespace spanlight::ui {

Appearance::Appearance(const OpenModel& model, const Results& results, const Jobs& jobs, SpanNaming naming)
    : model_(model), results_(results), jobs_(jobs), naming_(naming) {
  // Slots run in the order of their connections, so `results` has followed the model by then.
  connect(&model, &OpenModel::replaced, this, &Appearance::follow_model);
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

void Appearance::follow_model(const PreviousModel& previous) {
  hues_ = PlacementHues(jobs_.backends());
  colour_by_ =
      colouring_after(previous.same_file ? previous.options : ModelOptions{}, model_.options(), colour_by_);
  const bool lacks_times = colour_by_ == ColourBy::Time && results_.timings() == nullptr;
  const bool lacks_errors = colour_by_ == ColourBy::Error && results_.verification() == nullptr;
  if (lacks_times || lacks_errors) colour_by_ = ColourBy::OpClass;
}

}  // namespace spanlight::ui
