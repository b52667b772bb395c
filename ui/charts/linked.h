// Puts a plot or an item table on the one selection.
#pragma once

#include "ui/logic/charts/items.h"
#include "ui/state/document.h"

namespace spanlight::ui {

template <typename View>
class Linked {
 public:
  /// The view goes to the first layout that it is added to.
  Linked(Document& document, const char* name) : document_(document), view_(new View) {
    view_->setObjectName(name);
    view_->on_pick = [this](ChartItem item) { pick(item); };
  }
  Linked(const Linked&) = delete;
  Linked& operator=(const Linked&) = delete;

  View* get() const { return view_; }
  View* operator->() const { return view_; }

  /// Follows each new figure or listing.
  void set_items(Items items) {
    items_ = std::move(items);
    follow(nullptr);
  }

  void follow(const QObject* picker) {
    if (items_.parts)
      view_->set_parts(items_.parts(document_.selection(), document_.coverage()), picker != view_);
  }

  void pick(ChartItem item) {
    Selection selection = items_.selection ? items_.selection(item) : Selection{};
    if (!selection.empty()) document_.select(std::move(selection), view_);
  }

 private:
  Document& document_;
  View* view_;
  Items items_;
};

}  // namespace spanlight::ui
