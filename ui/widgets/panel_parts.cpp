#include "ui/widgets/panel_parts.h"

#include <QDir>
#include <QHBoxLayout>
#include <QPushButton>
#include <QSplitter>
#include <QToolButton>

#include "ui/state/results.h"
#include "ui/style/theme.h"
#include "ui/widgets/widgets.h"

namespace spanlight::ui {
namespace {

constexpr int kSlimHeight = 24;

void run_on_click(const Results& results, QAbstractButton* button, std::function<void()> act) {
  const auto enable = [&results, button] { button->setEnabled(results.can_run()); };
  QObject::connect(button, &QAbstractButton::clicked, button, std::move(act));
  QObject::connect(&results, &Results::can_run_changed, button, enable);
  enable();
}

}  // namespace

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

QWidget* empty_page(const Results& results, const QString& sentence, const QString& button,
                    std::function<void()> act) {
  auto* page = new QWidget;
  auto* start = new QPushButton(button);
  run_on_click(results, start, std::move(act));
  auto* layout = new QVBoxLayout(page);
  layout->addStretch();
  layout->addWidget(plain_label(sentence, "quiet"), 0, Qt::AlignHCenter);
  layout->addWidget(start, 0, Qt::AlignHCenter);
  layout->addStretch();
  return page;
}

QToolButton* outdated_button(const Results& results, const char* name, const QString& verb,
                             std::function<void()> act) {
  auto* button = new QToolButton;
  button->setObjectName(name);
  button->setProperty("alert", true);
  button->setText("Outdated: " + verb + " again");
  button->setToolTip("The model, its inputs or a rule has changed since");
  button->hide();
  run_on_click(results, button, std::move(act));
  return button;
}

QHBoxLayout* top_row(std::initializer_list<QWidget*> widgets) {
  auto* row = new QHBoxLayout;
  row->setContentsMargins(8, 3, 8, 1);
  row->setSpacing(4);
  for (QWidget* widget : widgets) row->addWidget(widget, dynamic_cast<LineLabel*>(widget) != nullptr ? 1 : 0);
  return row;
}

QWidget* halves(QWidget* chart, QWidget* table) {
  auto* splitter = new QSplitter;
  splitter->addWidget(chart);
  splitter->addWidget(table);
  splitter->setChildrenCollapsible(false);
  splitter->setSizes({4800, 5200});
  return splitter;
}

QString suggested_path(const OpenModel& model, const QString& ending) {
  const QFileInfo file(to_qt(model.options().path));
  return (model.has_own_folder() ? file.dir() : QDir::home()).filePath(file.completeBaseName() + ending);
}

}  // namespace spanlight::ui
