// How all views name spans, and what their colours stand for.
#pragma once

#include <QObject>
#include <map>
#include <memory>

#include "core/ir/origins.h"
#include "ui/logic/overlay.h"

namespace spanlight::ui {

class Jobs;
class OpenModel;
class Results;
struct PreviousModel;

/// The colouring follows the user's work by itself: to placement or precision after a new rule, to time after
/// the first profile, and away from a result that is gone.
class Appearance final : public QObject {
  Q_OBJECT

 public:
  Appearance(const OpenModel& model, const Results& results, const Jobs& jobs, SpanNaming naming);

  SpanNaming naming() const { return naming_; }
  ColourBy colour_by() const { return colour_by_; }
  /// For the backends of the worker that opened the model.
  const PlacementHues& hues() const { return hues_; }

  /// What paints that colouring. Null until a study has given one, and for a colouring that needs none.
  std::shared_ptr<const Overlay> overlay(ColourBy colouring) const;

  void set_naming(SpanNaming naming);
  void set_colour_by(ColourBy colour_by);
  /// It lasts until the model's spans mean other ops. Null takes it away.
  void set_overlay(ColourBy colouring, std::shared_ptr<const Overlay> overlay);

 signals:
  void naming_changed();
  void colouring_changed();

 private:
  void follow_model(const PreviousModel& previous);
  void take_accuracy();
  void leave_missing_colouring();

  const OpenModel& model_;
  const Results& results_;
  const Jobs& jobs_;
  SpanNaming naming_;
  ColourBy colour_by_ = ColourBy::OpClass;
  PlacementHues hues_;
  std::map<ColourBy, std::shared_ptr<const Overlay>> overlays_;
};

}  // namespace spanlight::ui
