// Gathers siblings that belong together, while the tree of boxes is still a draft.
#pragma once

#include <deque>
#include <vector>

#include "ui/logic/graph/box_tree.h"

namespace spanlight::ui {

/// An Item that may yet get another parent.
struct Draft {
  ItemKey key;
  const StageIndex::Entry* entry = nullptr;
  std::vector<Draft*> children;
  /// The steps of its first and its latest op.
  size_t first = 0;
  size_t last = 0;
  uint32_t blocks = 0;
  bool is_block = false;
  bool is_fused = false;
  bool is_shared = false;
};

class Drafts {
 public:
  Draft& add_child(Draft& parent, const ItemKey& key, const StageIndex::Entry* entry = nullptr) {
    parent.children.push_back(&drafts_.emplace_back(Draft{.key = key, .entry = entry}));
    return *parent.children.back();
  }
  size_t size() const { return drafts_.size(); }

 private:
  std::deque<Draft> drafts_;
};

/// Among the root's inputs and outputs.
void group_lists(Drafts& drafts, Draft& root, const ModelInfo& model, const StageIndex& stage);
// Each of these works on a box and on all within it.
void group_stacks(Drafts& drafts, Draft& box, const Origins& origins, const Repeats& repeats);
void group_regions(Drafts& drafts, Draft& box, const StageIndex& stage, const Regions& regions);
void group_kernels(Drafts& drafts, Draft& box);
void group_views(Drafts& drafts, Draft& box, const StageIndex& stage);

}  // namespace spanlight::ui
