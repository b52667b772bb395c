#include "ui/graph/navigator.h"

#include <QAction>
#include <QMenu>
#include <QSettings>

#include "core/support/text.h"
#include "ui/graph/graph_view.h"
#include "ui/logic/wording.h"

namespace spanlight::ui {
namespace {

constexpr size_t kLongestHistory = 200;
constexpr size_t kLongestMenu = 100;

}  // namespace

QAction* make_command(const QString& text, const char* keys, QObject* parent, std::function<void()> act) {
  auto* action = new QAction(text, parent);
  action->setObjectName(QString(text).remove('&'));
  action->setShortcut(QKeySequence(keys));
  QObject::connect(action, &QAction::triggered, parent, std::move(act));
  return action;
}

QAction* make_separator(QObject* parent) {
  auto* separator = new QAction(parent);
  separator->setSeparator(true);
  return separator;
}

Navigator::Navigator(Document& document, std::function<GraphView*()> front, QWidget* window)
    : QObject(window), document_(document), front_(std::move(front)), window_(window) {
  // With nothing selected, the way back is to what was selected last.
  back_ = add("&Back", "Alt+Left", [this] { travel(document_.selection().empty() ? 0 : -1); });
  forward_ = add("&Forward", "Alt+Right", [this] { travel(1); });
  commands_ << make_separator(this);
  needing_selection_ = {add("Go to &Producer", "Alt+Up", [this] { follow_edge(Side::Producers); }),
                        add("Go to &Consumer", "Alt+Down", [this] { follow_edge(Side::Consumers); }),
                        add("&Zoom to Selection", "Ctrl+9", [this] {
                          if (GraphView* view = front_()) view->zoom_to_selection();
                        })};
  commands_ << make_separator(this);
  add("Focus the &Graph", "Ctrl+G", [this] {
    if (GraphView* view = front_()) view->setFocus(Qt::ShortcutFocusReason);
  });
  add_minimap_switch();
  connect(&document, &Document::model_changed, this, &Navigator::follow_model);
  connect(&document, &Document::selection_changed, this, &Navigator::remember);
  refresh_commands();
}

QAction* Navigator::add(const QString& text, const char* keys, std::function<void()> act) {
  return commands_.emplace_back(make_command(text, keys, this, std::move(act)));
}

void Navigator::add_minimap_switch() {
  QAction* minimap = add("&Minimap", "", [] {});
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
  connect(&document_, &Document::model_changed, this, apply);
}

void Navigator::follow_model(bool same_file) {
  if (!same_file || !model_ || !same_origins(model_->origins, document_.model()->origins)) {
    history_.clear();
    position_ = -1;
  }
  model_ = document_.model();
  remember(nullptr);
}

void Navigator::remember(const QObject* /*picker*/) {
  const Selection& selection = document_.selection();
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
  document_.select(history_.at(position_), this);
}

void Navigator::refresh_commands() {
  const bool has_selection = !document_.selection().empty();
  back_->setEnabled(position_ >= (has_selection ? 1 : 0));
  forward_->setEnabled(position_ + 1 < std::ssize(history_));
  for (QAction* action : needing_selection_) action->setEnabled(has_selection && document_.stage());
}

void Navigator::follow_edge(Side side) {
  GraphView* view = front_();
  const std::shared_ptr<const Stage> stage = view != nullptr ? view->stage() : document_.stage();
  if (!stage) return;
  const auto found = neighbours(*stage, document_.selection(), document_.coverage(), side);
  if (found.empty()) {
    emit document_.succeeded(side == Side::Producers ? "No op or input feeds the selection"
                                                     : "No op reads the selection");
    return;
  }
  if (found.size() == 1) return document_.select(Selection::of(*stage, *found.front()->node), this);

  auto* menu = new QMenu(window_);
  menu->setObjectName("neighbours");
  menu->setAttribute(Qt::WA_DeleteOnClose);
  connect(&document_, &Document::model_changed, menu, &QMenu::close);
  for (const Stage::Entry* entry : std::span(found).first(std::min(found.size(), kLongestMenu))) {
    const Node& node = *entry->node;
    const std::string shape =
        node.results.empty() ? "" : shape_text(node.type(), node.results.front().labels);
    const QString text = printable(cat(node_title(node), "   ", shape)) + '\t' +
                         printable(model_->origins.name(entry->home, document_.naming()));
    menu->addAction(QString(text).replace('&', "&&"), this,
                    [this, chosen = Selection::of(*stage, node)] { document_.select(chosen, this); });
  }
  if (found.size() > kLongestMenu)
    menu->addAction(to_qt(cat("and ", found.size() - kLongestMenu, " more")))->setEnabled(false);
  menu->popup(view != nullptr ? view->viewport()->mapToGlobal(view->menu_position())
                              : window_->mapToGlobal(window_->rect().center()));
  menu->setActiveAction(menu->actions().front());
}

}  // namespace spanlight::ui
