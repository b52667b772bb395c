// What the passes did to the open model, fetched when a view first wants it.
#pragma once

#include "core/protocol/story.h"
#include "ui/logic/selection.h"
#include "ui/state/query.h"

namespace spanlight::ui {

class PassLog final : public Query<PassesRequest> {
 public:
  explicit PassLog(OpenModel& model) : Query(model), model_(model) {}

  void fetch() {
    if (!model_.ir_stages().empty()) ask_once({model_.options()}, {"Listing the passes"});
  }

  /// What became of the covered spans, pass by pass. Empty until the answer is here.
  std::vector<StoryLine> story(const Coverage& coverage, SpanNaming naming) const {
    if (answer() == nullptr || coverage.spans().empty()) return {};
    return story_of(*answer(), coverage.spans(), model_.info()->origins, naming);
  }

 private:
  const OpenModel& model_;
};

}  // namespace spanlight::ui
