#include "ui/widgets/sheet.h"

#include <QHBoxLayout>

#include "ui/widgets/widgets.h"

namespace spanlight::ui {
namespace {

constexpr int kSlimHeight = 24;

}  // namespace

LineLabel* quiet_line(const char* name) {
  auto* label = new LineLabel(name);
  label->setProperty("quiet", true);
  return label;
}

QLabel* message_label() {
  QLabel* label = plain_label({}, "quiet");
  label->setAlignment(Qt::AlignCenter);
  label->setWordWrap(true);
  label->setContentsMargins(24, 0, 24, 0);
  label->setSizePolicy({QSizePolicy::Ignored, QSizePolicy::Ignored});
  return label;
}

QHBoxLayout* lay_out_sheet(QWidget& sheet, QWidget* body, bool is_slim) {
  sheet.setProperty("sheet", true);
  sheet.setAttribute(Qt::WA_StyledBackground);
  auto* heading = new QFrame;
  heading->setProperty("heading", true);
  if (is_slim) heading->setFixedHeight(kSlimHeight);
  auto* row = new QHBoxLayout(heading);
  row->setContentsMargins(is_slim ? QMargins(10, 0, 4, 0) : QMargins(10, 6, 10, 6));
  row->setSpacing(6);
  auto* layout = new QVBoxLayout(&sheet);
  layout->setContentsMargins({});
  layout->setSpacing(0);
  layout->addWidget(heading);
  layout->addWidget(body, 1);
  return row;
}

}  // namespace spanlight::ui
