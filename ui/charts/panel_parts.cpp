#include "ui/charts/panel_parts.h"

#include <QDir>
#include <QHBoxLayout>
#include <QPainter>
#include <QPushButton>
#include <QSplitter>
#include <QToolButton>

#include "ui/widgets/widgets.h"
#include "ui/style/theme.h"

namespace spanlight::ui {
namespace {

void run_on_click(Document& document, QAbstractButton* button, std::function<void()> act) {
  const auto enable = [&document, button] { button->setEnabled(document.can_run()); };
  QObject::connect(button, &QAbstractButton::clicked, button, std::move(act));
  QObject::connect(&document, &Document::activity_changed, button, enable);
  enable();
}

}  // namespace

LineLabel::LineLabel(const char* name) {
  setObjectName(name);
  setTextFormat(Qt::PlainText);
  setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
}

void LineLabel::show_text(const std::string& text, const std::string& explanation) {
  setText(to_qt(text).replace('\n', ' '));
  setToolTip(plain_tooltip(to_qt(explanation.empty() ? text : text + "\n\n" + explanation)));
}

void LineLabel::paintEvent(QPaintEvent* /*event*/) {
  QPainter painter(this);
  painter.drawText(contentsRect(), Qt::AlignVCenter | Qt::TextSingleLine,
                   fontMetrics().elidedText(text(), Qt::ElideRight, contentsRect().width()));
}

QWidget* invitation(Document& document, const QString& sentence, const QString& button,
                    std::function<void()> act) {
  auto* page = new QWidget;
  auto* start = new QPushButton(button);
  run_on_click(document, start, std::move(act));
  auto* layout = new QVBoxLayout(page);
  layout->addStretch();
  layout->addWidget(plain_label(sentence, "quiet"), 0, Qt::AlignHCenter);
  layout->addWidget(start, 0, Qt::AlignHCenter);
  layout->addStretch();
  return page;
}

QToolButton* outdated_button(Document& document, const char* name, const QString& verb,
                             std::function<void()> act) {
  auto* button = new QToolButton;
  button->setObjectName(name);
  button->setProperty("alert", true);
  button->setText("Outdated: " + verb + " again");
  button->setToolTip("The model, its inputs or a rule has changed since");
  button->hide();
  run_on_click(document, button, std::move(act));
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

QString suggested_path(const Document& document, const QString& ending) {
  const QFileInfo model(to_qt(document.options().path));
  return (document.is_example() ? QDir::home() : model.dir()).filePath(model.completeBaseName() + ending);
}

}  // namespace spanlight::ui
