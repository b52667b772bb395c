#include "ui/graph/navigator.h"

#include <QAction>
#include <QMenu>
#include <QSettings>

#include "core/support/text.h"
#include "ui/graph/graph_view.h"
#include "ui/logic/wording.h"
#include "ui/state/appearance.h"
#include "ui/state/feedback.h"
#include "ui/state/open_model.h"
#include "ui/state/shared_selection.h"
#include "ui/widgets/widgets.h"

namespace spanlight::ui {
namespace {

constexpr size_t kLongestHistory = 200;
constexpr size_t kLongestMenu = 100;

}  // namespace

Navigator::Navigator(const OpenModel& model, SharedSelection& selection, const Appearance& appearance,
                     Feedback& feedback, std::function<GraphView*()> front, QWidget* window)
    : QObject(window),
      model_(model),
      selection_(selection),
      appearance_(appearance),
      feedback_(feedback),
      front_(std::move(front)),
      window_(window) {
  // With nothing selected, the way back is to what was selected last.
  back_ = add("go.back", "&Back", "Alt+Left", [this] { travel(selection_.current().empty() ? 0 : -1); });
  forward_ = add("go.forward", "&Forward", "Alt+Right", [this] { travel(1); });
  commands_ << make_separator(this);
  needing_selection_ = {
      add("go.producer", "Go to &Producer", "Alt+Up", [this] { follow_edge(Side::Producers); }),
      add("go.consumer", "Go to &Consumer", "Alt+Down", [this] { follow_edge(Side::Consumers); }),
      add("go.zoom_to_selection", "&Zoom to Selection", "Ctrl+9", [this] {
        if (GraphView* view = front_()) view->zoom_to_selection();
      })};
  commands_ << make_separator(this);
  add("go.graph", "Focus the &Graph", "Ctrl+G", [this] {
    if (GraphView* view = front_()) view->setFocus(Qt::ShortcutFocusReason);
  });
  add_minimap_switch();
  connect(&model, &OpenModel::changed, this, &Navigator::follow_model);
  connect(&selection, &SharedSelection::changed, this, &Navigator::remember);
  refresh_commands();
}

QAction* Navigator::add(const char* id, const QString& text, const char* keys, std::function<void()> act) {
  return commands_.emplace_back(make_action(id, text, QKeySequence(keys), this, std::move(act)));
}

void Navigator::add_minimap_switch() {
  QAction* minimap = add("go.minimap", "&Minimap", "", [] {});
  minimap->setCheckable(true);
  minimap->setChecked(QSettings().value("minimap", true).toBool());
  const auto apply = [this, minimap] {
    for (QAbstractScrollArea* area : window_->findChildren<QAbstractScrollArea*>()) {
      if (auto* view = dynamic_cast<GraphView*>(area)) view->show_minimap(minimap->isChecked());
    }
  };
  connect(minimap, &QAction::toggled, this, [apply](bool is_on) {
    QSettings().setValue("minimap", is_on);
    apply();
  });
  connect(&model_, &OpenModel::changed, this, apply);
}

void Navigator::follow_model(bool same_file) {
  if (!same_file || !info_ || !same_origins(info_->origins, model_.info()->origins)) {
    history_.clear();
    position_ = -1;
  }
  info_ = model_.info();
  remember(nullptr);
}

void Navigator::remember(const QObject* /*picker*/) {
  const Selection& selection = selection_.current();
  if (!selection.empty() && (position_ < 0 || history_[position_] != selection)) {
    history_.resize(position_ + 1);
    history_.push_back(selection);
    if (history_.size() > kLongestHistory) history_.pop_front();
    position_ = static_cast<int>(history_.size()) - 1;
  }
  refresh_commands();
}

void Navigator::travel(int steps) {
  position_ += steps;
  selection_.select(history_.at(position_), this);
}

void Navigator::refresh_commands() {
  const bool has_selection = !selection_.current().empty();
  back_->setEnabled(position_ >= (has_selection ? 1 : 0));
  forward_->setEnabled(position_ + 1 < std::ssize(history_));
  for (QAction* action : needing_selection_) action->setEnabled(has_selection && model_.stage());
}

void Navigator::follow_edge(Side side) {
  GraphView* view = front_();
  const std::shared_ptr<const StageIndex> stage = view != nullptr ? view->stage() : model_.stage();
  if (!stage) return;
  const auto found = neighbours(*stage, selection_.current(), selection_.coverage(), side);
  if (found.empty()) {
    feedback_.report_success(side == Side::Producers ? "No op or input feeds the selection"
                                                     : "No op reads the selection");
    return;
  }
  if (found.size() == 1) return selection_.select(Selection::of(*stage, *found.front()->node), this);

  auto* menu = new QMenu(window_);
  menu->setObjectName("neighbours");
  menu->setAttribute(Qt::WA_DeleteOnClose);
  connect(&model_, &OpenModel::changed, menu, &QMenu::close);
  for (const StageIndex::Entry* entry : std::span(found).first(std::min(found.size(), kLongestMenu))) {
    const Node& node = *entry->node;
    const std::string shape =
        node.results.empty() ? "" : shape_text(node.type(), node.results.front().labels);
    const QString text = printable(cat(node_title(node), "   ", shape)) + '\t' +
                         printable(info_->origins.name(entry->home, appearance_.naming()));
    menu->addAction(QString(text).replace('&', "&&"), this,
                    [this, chosen = Selection::of(*stage, node)] { selection_.select(chosen, this); });
  }
  if (found.size() > kLongestMenu)
    menu->addAction(to_qt(cat("and ", found.size() - kLongestMenu, " more")))->setEnabled(false);
  menu->popup(view != nullptr ? view->viewport()->mapToGlobal(view->menu_position())
                              : window_->mapToGlobal(window_->rect().center()));
  menu->setActiveAction(menu->actions().front());
}

}  // namespace spanlight::ui
