#include "ui/panels/placement_menu.h"

#include <QScreen>
#include <algorithm>

#include "core/support/text.h"
#include "ui/state/device_catalog.h"
#include "ui/state/open_model.h"
#include "ui/state/rule_editor.h"
#include "ui/state/shared_selection.h"
#include "ui/style/theme.h"

namespace spanlight::ui {
namespace {

constexpr int kLongestName = 320;

}  // namespace

PlacementMenu::PlacementMenu(const OpenModel& model, RuleEditor& rules, const SharedSelection& selection,
                             DeviceCatalog& catalog, QWidget* parent)
    : QMenu(parent), model_(model), rules_(rules), selection_(selection), catalog_(catalog) {
  setToolTipsVisible(true);
  connect(this, &QMenu::aboutToShow, this, [this] {
    if (!model_.ir_stages().empty()) catalog_.fetch();
    fill();
  });
  connect(&catalog, &DeviceCatalog::finished, this, [this] {
    if (!isVisible()) return;
    fill();
    // The devices have made it taller since Qt fitted it on the screen.
    const QRect room = screen()->availableGeometry();
    move(x(), std::max(room.top(), std::min(y(), room.bottom() + 1 - sizeHint().height())));
  });
}

void PlacementMenu::fill() {
  clear();
  addActions(first_actions_);
  if (model_.ir_stages().empty()) return;
  globs_ = globs_of(model_.info()->origins, selection_.current(), model_.stage().get());
  if (globs_.empty()) globs_.emplace_back();
  std::string name = globs_.front().empty() ? "the model" : globs_.front();
  if (globs_.size() > 1) name = cat(globs_.size(), " layers");
  const QString subject =
      fontMetrics().elidedText(to_qt(name), Qt::ElideLeft, kLongestName).replace('&', "&&");

  for (const RuleKind& kind : rule_kinds()) {
    if (!isEmpty()) addSeparator();
    add_heading(to_qt(cat(kind.verb, ' ', subject.toStdString(), ' ', kind.preposition)));
    const std::vector<RuleChoice> choices = kind.choices(catalog_.backends(), catalog_.devices());
    const bool lists_host = kind.key == "placements" && !catalog_.machine().is_local();
    if (lists_host)
      actions().back()->setText(actions().back()->text() + '\t' + to_qt(catalog_.machine().name()));
    if (choices.empty()) add_heading(to_qt(std::string(kind.placeholder)));
    for (const RuleChoice& choice : choices) add_choice(kind, choice);
  }

  ModelOptions without = rules_.current();
  for (const std::string& glob : globs_) remove_rules(without, glob);
  if (without == rules_.current()) return;
  addSeparator();
  addAction("Remove the Rules for " + subject, this, [this, without] {
    rules_.set(without);
  })->setObjectName("rule.remove");
}

void PlacementMenu::add_heading(const QString& text) {
  QAction* heading = addAction(text);
  heading->setFont(text_font(12, QFont::Medium));
  heading->setEnabled(false);
}

void PlacementMenu::add_choice(const RuleKind& kind, const RuleChoice& choice) {
  QAction* action =
      addAction(to_qt(choice.value + '\t' + choice.remark), this, [this, &kind, value = choice.value] {
        ModelOptions edited = rules_.current();
        for (const std::string& glob : globs_) set_rule(edited, kind, {glob, value});
        rules_.set(edited);
      });
  action->setObjectName(to_qt(cat("rule.", kind.key, '.', choice.value)));
  action->setToolTip(plain_tooltip(to_qt(choice.tooltip)));
  action->setCheckable(true);
  action->setChecked(std::ranges::all_of(globs_, [&](const std::string& glob) {
    return find_rule(rules_.current(), kind, glob) == choice.value;
  }));
}

}  // namespace spanlight::ui
