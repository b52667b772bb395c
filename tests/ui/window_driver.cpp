#include "tests/ui/window_driver.h"

#include <QtTest/qtestkeyboard.h>
#include <QtTest/qtestmouse.h>

#include <QApplication>
#include <QFileDialog>
#include <QLabel>
#include <QLineEdit>
#include <QMimeData>
#include <QPushButton>
#include <QSettings>
#include <QTemporaryDir>
#include <QTreeView>
#include <clocale>

#include "tests/support/paths.h"
#include "ui/logic/graph/card.h"
#include "ui/logic/rules.h"
#include "ui/state/recovery.h"

namespace spanlight::ui {
namespace {

/// Only a hang takes this long.
constexpr int kPatienceMs = 240'000;

}  // namespace

testing::AssertionResult has(const std::string& text, const std::string& part) {
  if (text.find(part) != std::string::npos) return testing::AssertionSuccess();
  return testing::AssertionFailure() << '"' << part << "\" is not in \"" << text << '"';
}

std::string Window::path_of(const std::string& model) {
  return model.starts_with('/') ? model : test::fixture_dir("window_models") + '/' + model;
}

void Window::start(const std::string& model) {
  start_with({.model = {.path = model.empty() ? "" : path_of(model)}});
}

void Window::start_with(WindowOptions options) {
  if (!window) {
    QSettings().clear();
    QDir(RecoveryCopy::folder()).removeRecursively();
  }
  options.make_transport = [this](const WorkerMachine& machine) {
    auto local = std::make_unique<LocalTransport>(test::bin_dir() + '/' + worker_name, machine);
    transport = local.get();
    return local;
  };
  window.reset();
  window = std::make_unique<MainWindow>(options);
  window->show();
  require(QTest::qWaitForWindowActive(window.get()), "The window did not come up");
  settle();
}

void Window::wait_until(const std::function<bool()>& holds) {
  require(QTest::qWaitFor(holds, kPatienceMs), "The window never got there");
}

void Window::settle() {
  wait_until([this] {
    return document().jobs.activity() == nullptr && !document().footprint.is_counting() &&
           !graph().is_laying_out() && !part<GraphView>("source").is_laying_out();
  });
  QApplication::processEvents();
}

std::string Window::text_of(const char* label) const {
  const auto* found = window->findChild<QLabel*>(label);
  return found != nullptr && found->isVisible() ? found->text().toStdString() : "";
}

void Window::press(const char* shortcut) {
  window->activateWindow();
  wait_until([this] { return window->isActiveWindow(); });
  QTest::keySequence(window.get(), QKeySequence(shortcut));
}

void Window::click(QWidget& widget, QPoint position, bool twice) {
  require(widget.isVisible() && widget.rect().contains(position), "The click is out of sight");
  QTest::mouseClick(&widget, Qt::LeftButton, {}, position);
  if (twice) QTest::mouseDClick(&widget, Qt::LeftButton, {}, position);
}

void Window::click_row(QAbstractItemView& view, const QModelIndex& index) {
  view.scrollTo(index);
  click(*view.viewport(), view.visualRect(index).center());
}

void Window::click_button(const QString& text) {
  for (QPushButton* button : window->findChildren<QPushButton*>()) {
    if (button->isVisible() && button->text() == text) return click(*button, button->rect().center());
  }
  fail("No button says ", text.toStdString());
}

QModelIndex Window::row(const QString& path) const {
  const QAbstractItemModel& model = *part<QTreeView>("scopes").model();
  QModelIndex index = model.index(0, 0);
  for (const QString& name : path.split('/')) {
    if (model.rowCount(index) == 0) return {};
    index = model.match(model.index(0, 0, index), Qt::DisplayRole, name, 1, Qt::MatchExactly).value(0);
    if (!index.isValid()) break;
  }
  return index;
}

void Window::click_layer(const QString& path) {
  click_row(part<QTreeView>("scopes"), row(path));
  settle();
}

void Window::choose_file(const QString& path) {
  QFileDialog* dialog = nullptr;
  wait_until([&] {
    dialog = qobject_cast<QFileDialog*>(QApplication::activeModalWidget());
    return dialog != nullptr;
  });
  auto* name = dialog->findChild<QLineEdit*>("fileNameEdit");
  name->setText(path);
  QTest::keyClick(name, Qt::Key_Return);
  settle();
}

void Window::add_rule(const std::string& rule) {
  ModelOptions edited = document().rules.current();
  add_typed_rule(edited, rule, document().catalog.backends());
  document().rules.set(edited);
  settle();
}

void Window::type_rule(const QString& rule) {
  press("Ctrl+L");
  QTest::keyClicks(window->focusWidget(), rule + '\r');
  settle();
}

void Window::drop(const std::string& model, bool waits) {
  QMimeData data;
  data.setUrls({QUrl::fromLocalFile(QString::fromStdString(path_of(model)))});
  QDragEnterEvent enter(QPointF(5, 5), Qt::CopyAction, &data, Qt::LeftButton, {});
  QApplication::sendEvent(window.get(), &enter);
  QDropEvent release(QPointF(5, 5), Qt::CopyAction, &data, Qt::LeftButton, {});
  QApplication::sendEvent(window.get(), &release);
  if (waits) settle();
}

const PlacedItem* Window::item(const std::string& words) const {
  for (const PlacedItem& placed : graph().scene()->items) {
    const Card card = card_of(*graph().scene()->tree, placed.id, document().appearance.naming());
    if (!placed.is_listed && (card.title == words || card.caption == words)) return &placed;
  }
  return nullptr;
}

QPoint Window::corner_of(const PlacedItem& placed) const {
  return graph().transform().map(QPointF(placed.rect.left, placed.rect.top)).toPoint();
}

std::string Window::highlighted(const GraphView& view) {
  const BoxTree& tree = *view.scene()->tree;
  std::vector<std::string> ops;
  for (ItemId id = 0; id < tree.items().size(); ++id) {
    if (!tree[id].is_box() && view.marks().highlighted[id] > 0) ops.push_back(tree[id].entry->node->label());
  }
  return join(ops, " ");
}

std::string Window::selected_rows() const {
  QStringList names;
  for (const QModelIndex& index : part<QTreeView>("scopes").selectionModel()->selectedIndexes()) {
    if (index.column() == 0) names << index.data().toString();
  }
  names.sort();
  return names.join(' ').toStdString();
}

}  // namespace spanlight::ui

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  // The user's own settings and examples stay untouched.
  const QTemporaryDir home;
  qputenv("XDG_CONFIG_HOME", home.path().toUtf8());
  qputenv("XDG_STATE_HOME", home.path().toUtf8());
  qputenv("SPANLIGHT_CACHE", home.path().toUtf8());
  if (qEnvironmentVariableIsEmpty("QT_QPA_PLATFORM")) qputenv("QT_QPA_PLATFORM", "offscreen");
  const QApplication application(argc, argv);
  std::setlocale(LC_NUMERIC, "C");
  QApplication::setOrganizationName("spanlight");
  return RUN_ALL_TESTS();
}
