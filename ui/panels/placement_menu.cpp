#include "ui/panels/placement_menu.h"

#include <algorithm>

#include "core/support/text.h"
#include "ui/style/theme.h"

namespace spanlight::ui {
namespace {

constexpr int kLongestName = 320;

}  // namespace

PlacementMenu::PlacementMenu(Document& document, QWidget* parent) : QMenu(parent), document_(document) {
  setToolTipsVisible(true);
  connect(this, &QMenu::aboutToShow, this, [this] {
    document_.fetch_devices();
    fill();
  });
  connect(&document, &Document::devices_changed, this, [this] {
    if (isVisible()) fill();
  });
}

void PlacementMenu::fill() {
  clear();
  globs_ = globs_of(document_.model()->origins, document_.selection(), document_.stage().get());
  if (globs_.empty()) globs_.emplace_back();
  std::string name = globs_.front().empty() ? "the model" : globs_.front();
  if (globs_.size() > 1) name = cat(globs_.size(), " layers");
  const QString subject =
      fontMetrics().elidedText(to_qt(name), Qt::ElideLeft, kLongestName).replace('&', "&&");

  add_heading("Place " + subject + " on");
  if (document_.devices().empty()) add_heading("Looking for devices…");
  for (const DeviceStatus& device : document_.devices()) {
    const std::string headline = device.description.substr(0, device.description.find_first_of(":,"));
    const QString remark = device.available ? to_qt(headline) : "not on this machine";
    add_rule(RuleKind::Device, device.name, remark, to_qt(device.description));
    if (device.name.starts_with("cpu")) continue;
    add_rule(RuleKind::Device, device.name + "/constant", remark,
             "With its small weights in constant memory");
  }
  addSeparator();
  add_heading("Run " + subject + " with");
  add_rule(RuleKind::Backend, to_string(kNative), "generated code");
  add_rule(RuleKind::Backend, to_string(Backend::Dnnl), "oneDNN");
  add_rule(RuleKind::Backend, to_string(kLibTorch), "PyTorch's kernels");

  Rules without = document_.rules().current();
  for (const std::string& glob : globs_) without.remove(glob);
  if (without == document_.rules().current()) return;
  addSeparator();
  addAction("Remove the Rules for " + subject, this, [this, without] { document_.set_rules(without); });
}

void PlacementMenu::add_heading(const QString& text) {
  QAction* heading = addAction(text);
  heading->setFont(text_font(12, QFont::Medium));
  heading->setEnabled(false);
}

void PlacementMenu::add_rule(RuleKind kind, const std::string& value, const QString& remark,
                             const QString& tooltip) {
  QAction* action = addAction(to_qt(value) + '\t' + remark, this, [this, kind, value] {
    Rules rules = document_.rules().current();
    for (const std::string& glob : globs_) rules.set(kind, glob, value);
    document_.set_rules(rules);
  });
  action->setObjectName(to_qt(value));
  action->setToolTip(plain_tooltip(tooltip));
  action->setCheckable(true);
  action->setChecked(std::ranges::all_of(globs_, [&](const std::string& glob) {
    return document_.rules().current().find(kind, glob) == value;
  }));
}

}  // namespace spanlight::ui
