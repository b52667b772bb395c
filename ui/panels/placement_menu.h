// The menu that places the selected layers on a device or hands them to a backend.
#pragma once

#include <QMenu>
#include <string>
#include <vector>

#include "ui/state/document.h"

namespace spanlight::ui {

class PlacementMenu final : public QMenu {
 public:
  PlacementMenu(Document& document, QWidget* parent);

 private:
  void fill();
  void add_heading(const QString& text);
  void add_rule(RuleKind kind, const std::string& value, const QString& remark, const QString& tooltip = {});

  Document& document_;
  std::vector<std::string> globs_;
};

}  // namespace spanlight::ui
