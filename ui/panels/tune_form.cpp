#include "ui/panels/tune_form.h"

#include <QComboBox>
#include <QHBoxLayout>
#include <QLineEdit>
#include <QMenu>
#include <QToolButton>

#include "core/support/error.h"
#include "core/support/quantities.h"
#include "ui/style/theme.h"
#include "ui/widgets/widgets.h"

namespace spanlight::ui {
namespace {

/// `0.01`, `1e-2`, `0,01` or `1%`.
double parse_max_error(const QString& typed) {
  QString text = typed.trimmed().replace(',', '.');
  const bool is_percentage = text.endsWith('%');
  bool is_number = false;
  const double number = text.chopped(is_percentage ? 1 : 0).toDouble(&is_number);
  require(is_number && number >= 0 && number <= 1e6, "'", typed.toStdString(),
          "' is not an error. Give a number from 0 up, such as 0.01 or 1%.");
  return is_percentage ? number / 100 : number;
}

}  // namespace

TuneForm::TuneForm()
    : max_error_(named(new QLineEdit("0.01"), "tune_max_error")),
      seconds_(named(new QComboBox, "tune_seconds")),
      searches_(named(new QMenu(this), "tune_searches")) {
  constexpr int kSecondsInMinute = 60;
  max_error_->setFixedWidth(68);
  max_error_->setToolTip("The root mean square of the difference from float32, over that of the output");
  for (const int seconds : {5, 15, 30, 60, 120, 300, 900}) {
    seconds_->addItem(to_qt(seconds < kSecondsInMinute ? plural(seconds, "second")
                                                       : plural(seconds / kSecondsInMinute, "minute")),
                      seconds);
  }
  seconds_->setCurrentIndex(seconds_->findData(static_cast<int>(TuneRequest().seconds)));
  for (const std::string_view kind : kTuneSearches) {
    const QString name = to_qt(std::string(kind));
    QAction* action = searches_->addAction(name.left(1).toUpper() + name.mid(1));
    action->setData(name);
    action->setCheckable(true);
    action->setChecked(true);
  }
  auto* kinds = new QToolButton;
  kinds->setText("Search…");
  kinds->setToolTip("The kinds of rule that the search may change");
  connect(kinds, &QToolButton::clicked, this,
          [this, kinds] { searches_->popup(kinds->mapToGlobal(kinds->rect().bottomLeft())); });

  auto* row = new QHBoxLayout(this);
  row->setContentsMargins({});
  row->setSpacing(6);
  row->addWidget(plain_label("Within an error of", "quiet"));
  row->addWidget(max_error_);
  row->addWidget(plain_label("for", "quiet"));
  row->addWidget(seconds_);
  row->addWidget(kinds);
  setFocusProxy(max_error_);
  connect(max_error_, &QLineEdit::returnPressed, this, &TuneForm::submitted);
}

TuneRequest TuneForm::request() const {
  TuneRequest request{.max_error = parse_max_error(max_error_->text()),
                      .seconds = seconds_->currentData().toDouble()};
  for (const QAction* action : searches_->actions()) {
    if (action->isChecked()) request.searches.push_back(action->data().toString().toStdString());
  }
  require(!request.searches.empty(), "Tick at least one kind of rule under Search.");
  return request;
}

void TuneForm::set_max_error(double max_error) { max_error_->setText(to_qt(cat(max_error))); }

}  // namespace spanlight::ui
