#include "ui/logic/charts/items.h"

#include <algorithm>
#include <memory>
#include <span>

namespace spanlight::ui {
namespace {

struct Subject {
  const std::vector<SpanId>& spans;
  std::span<const NodeId> nodes;
};

template <typename SubjectOf>
Items items_of(size_t count, SubjectOf subject_of) {
  const auto selection_of = [=](ChartItem item) {
    const Subject subject = subject_of(item);
    Selection selection{.spans = subject.spans};
    if (!subject.nodes.empty()) selection.focus = subject.nodes.front();
    return selection;
  };
  // In one block of memory, since every change of the selection reads it all.
  const auto spans = std::make_shared<std::vector<std::pair<SpanId, ChartItem>>>();
  for (ChartItem item = 0; item < count; ++item) {
    for (const SpanId span : subject_of(item).spans) spans->emplace_back(span, item);
  }
  const auto parts_of = [=](const Selection& selection, const Coverage& coverage) {
    Parts covered(count);
    Parts focused;
    for (const auto& [span, item] : *spans) {
      if (!coverage.covers(span)) continue;
      covered[item] = 1;
      const bool has_ir_focus = selection.focus && !selection.focus_in_source;
      if (!has_ir_focus || std::ranges::count(subject_of(item).nodes, *selection.focus) == 0) continue;
      focused.resize(count);
      focused[item] = 1;
    }
    return focused.empty() ? covered : focused;
  };
  return {selection_of, parts_of};
}

}  // namespace

Items step_items(const RunReport& report) {
  return items_of(report.kernels.size() + report.copies.size(), [&report](ChartItem item) -> Subject {
    if (item < report.kernels.size()) return {report.kernels[item].spans, report.kernels[item].nodes};
    const CopyProfile& copy = report.copies[item - report.kernels.size()];
    return {copy.spans, {&copy.node, 1}};
  });
}

Items comparison_items(const VerifyReport& report) {
  return items_of(report.kernels.size() + report.outputs.size(), [&report](ChartItem item) -> Subject {
    const Comparison& comparison = comparison_at(report, item);
    return {comparison.spans, comparison.nodes};
  });
}

Items layer_items(const AccuracyReport& report) {
  return items_of(report.layers.size(), [&report](ChartItem item) -> Subject {
    return {report.layers[item].spans, report.layers[item].nodes};
  });
}

const Comparison& comparison_at(const VerifyReport& report, ChartItem item) {
  return item < report.kernels.size() ? report.kernels[item]
                                      : report.outputs.at(item - report.kernels.size());
}

}  // namespace spanlight::ui
