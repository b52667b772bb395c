#include "ui/panels/offloads_panel.h"

#include <QComboBox>
#include <QHBoxLayout>
#include <QLineEdit>
#include <QListWidget>
#include <QToolButton>

#include "core/support/error.h"
#include "ui/widgets/widgets.h"
#include "ui/style/theme.h"

namespace spanlight::ui {

RuleList::RuleList(Document& document)
    : document_(document), device_(new QComboBox), list_(new QListWidget), typed_(new QLineEdit) {
  setProperty("sheet", true);
  setAttribute(Qt::WA_StyledBackground);
  device_->setToolTip("The device of the layers that no rule covers");
  device_->setSizeAdjustPolicy(QComboBox::AdjustToContents);
  list_->setObjectName("rules");
  list_->setToolTip("A rule covers a layer and all within it, and the last one that does wins.");
  typed_->setObjectName("typed_rule");
  typed_->setPlaceholderText("Add a rule, such as *.attention=dnnl");

  auto* top = new QHBoxLayout;
  top->setSpacing(0);
  top->addWidget(plain_label("Default", "quiet"));
  top->addSpacing(6);
  top->addWidget(device_);
  top->addStretch();
  add_button(*top, "up", "Move the rule up", [this] { move_picked(-1); }, [this] { return can_move(-1); });
  add_button(*top, "lower", "Move the rule down", [this] { move_picked(1); }, [this] { return can_move(1); });
  add_button(
      *top, "close", "Remove the rule", [this] { remove_picked(); }, [this] { return picked().has_value(); });
  add_button(
      *top, "undo", "Undo", [this] { document_.undo_rules(); },
      [this] { return document_.rules().can_undo(); });
  add_button(
      *top, "redo", "Redo", [this] { document_.redo_rules(); },
      [this] { return document_.rules().can_redo(); });
  auto* layout = new QVBoxLayout(this);
  layout->setContentsMargins(10, 6, 8, 8);
  layout->setSpacing(4);
  layout->addLayout(top);
  layout->addWidget(list_, 1);
  layout->addWidget(typed_);

  connect(device_, &QComboBox::activated, this, [this] {
    Rules rules = document_.rules().current();
    rules.device = device_->currentData().toString().toStdString();
    document_.set_rules(rules);
  });
  connect(typed_, &QLineEdit::returnPressed, this, &RuleList::add_typed);
  connect(list_, &QListWidget::currentRowChanged, this, &RuleList::refresh_buttons);
  connect(&document, &Document::model_changed, this, [this] {
    if (isVisible()) document_.fetch_devices();
  });
  connect(&document, &Document::rules_changed, this, &RuleList::refresh);
  connect(&document, &Document::devices_changed, this, &RuleList::refresh);
}

void RuleList::add_button(QLayout& layout, const char* name, const char* tooltip, std::function<void()> act,
                          std::function<bool()> is_possible) {
  auto* button = new QToolButton;
  button->setObjectName(tooltip);
  button->setIcon(icon(name));
  button->setToolTip(tooltip);
  connect(button, &QToolButton::clicked, this, std::move(act));
  layout.addWidget(button);
  buttons_.emplace_back(button, std::move(is_possible));
}

void RuleList::showEvent(QShowEvent* /*event*/) { document_.fetch_devices(); }

void RuleList::refresh() {
  const Rules& rules = document_.rules().current();
  device_->clear();
  for (const DeviceStatus& device : document_.devices()) {
    device_->addItem(to_qt(device.name + (device.available ? "" : " (absent)")), to_qt(device.name));
    device_->setItemData(device_->count() - 1, plain_tooltip(to_qt(device.description)), Qt::ToolTipRole);
  }
  if (device_->findData(to_qt(rules.device)) < 0) device_->addItem(to_qt(rules.device), to_qt(rules.device));
  device_->setCurrentIndex(device_->findData(to_qt(rules.device)));

  const int row = list_->currentRow();
  list_->clear();
  for (const RuleKind kind : {RuleKind::Device, RuleKind::Backend}) {
    for (const std::string& rule : rules.list(kind)) {
      list_->addItem(
          to_qt(rule.find('=') == std::string::npos ? "the model=" + rule : rule).replace('=', "  →  "));
    }
  }
  list_->setCurrentRow(std::min(row, list_->count() - 1));
  refresh_buttons();
}

void RuleList::refresh_buttons() {
  for (const auto& [button, is_possible] : buttons_) button->setEnabled(is_possible());
}

std::optional<RuleList::Position> RuleList::picked() const {
  const int row = list_->currentRow();
  const auto placements = static_cast<int>(document_.rules().current().placements.size());
  if (row < 0) return std::nullopt;
  return row < placements ? Position{RuleKind::Device, row} : Position{RuleKind::Backend, row - placements};
}

/// Order matters only among rules of one kind.
bool RuleList::can_move(int step) const {
  const std::optional<Position> rule = picked();
  return rule && rule->index + step >= 0 &&
         rule->index + step < std::ssize(document_.rules().current().list(rule->kind));
}

void RuleList::move_picked(int step) {
  const Position rule = *picked();
  Rules rules = document_.rules().current();
  std::swap(rules.list(rule.kind)[rule.index], rules.list(rule.kind)[rule.index + step]);
  list_->setCurrentRow(list_->currentRow() + step);
  document_.set_rules(rules);
}

void RuleList::remove_picked() {
  const Position rule = *picked();
  Rules rules = document_.rules().current();
  rules.list(rule.kind).erase(rules.list(rule.kind).begin() + rule.index);
  document_.set_rules(rules);
}

void RuleList::add_typed() {
  Rules rules = document_.rules().current();
  try {
    rules.add_typed(typed_->text().toStdString());
  } catch (const Error& error) {
    emit document_.failed("Could not add the rule", error.what());
    return;
  }
  typed_->clear();
  document_.set_rules(rules);
}

OffloadsPanel::OffloadsPanel(Document& document)
    : document_(document), totals_(new LinkedTable(document)), ops_(new LinkedTable(document)) {
  totals_->setObjectName("offload_totals");
  ops_->setObjectName("offloads");
  ops_->setWordWrap(false);
  totals_->setWordWrap(false);
  addWidget(new RuleList(document));
  addWidget(totals_);
  addWidget(ops_);
  setChildrenCollapsible(false);
  setFocusProxy(findChild<QLineEdit*>());
  setSizes({2400, 1800, 5800});
  connect(&document, &Document::model_changed, this, &OffloadsPanel::refresh);
  connect(&document, &Document::offloads_changed, this, &OffloadsPanel::refresh);
  connect(&document, &Document::naming_changed, this, &OffloadsPanel::refresh);
}

void OffloadsPanel::showEvent(QShowEvent* /*event*/) { refresh(); }

void OffloadsPanel::refresh() {
  if (!isVisible()) return;
  document_.fetch_offloads();
  const OffloadReport none;
  const OffloadReport& report = document_.offloads() != nullptr ? *document_.offloads() : none;
  totals_->set_table(offload_totals(report));
  ops_->set_table(offload_table(document_.model()->origins, report, document_.naming()));
}

}  // namespace spanlight::ui
