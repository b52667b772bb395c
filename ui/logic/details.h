// What the node panel says about the selection, as plain text.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/ir/model.h"
#include "ui/logic/selection.h"
#include "ui/logic/statistics.h"

namespace spanlight {
struct TorchTimes;
struct VerifyReport;
}  // namespace spanlight

namespace spanlight::ui {

enum class Tone : uint8_t { Plain, Code, Quiet };

struct Fact {
  /// A fact without a label has the whole width.
  std::string label;
  std::string text;
  Tone tone = Tone::Plain;
  /// What clicking it selects.
  std::optional<Selection> link;
  std::string tooltip;
};

struct Section {
  std::string heading;
  std::vector<Fact> facts;
};

struct Details {
  std::string title;
  std::string subtitle;
  std::vector<Section> sections;
};

/// All that is known of the open model. Any pointer may be null.
struct DetailSources {
  const ModelInfo& model;
  const Statistics& statistics;
  const StageIndex* stage = nullptr;
  const StageIndex* source = nullptr;
  const Timings* timings = nullptr;
  bool timings_outdated = false;
  const VerifyReport* verification = nullptr;
  bool verification_outdated = false;
  SpanNaming naming;
  std::string file_name;
  const TorchTimes* torch = nullptr;
};

/// The focused node, else the selected layer or source ops, else the model.
Details describe(const DetailSources& known, const Selection& selection);

}  // namespace spanlight::ui
