// Works the real window, with the real worker, by clicks and keys.
#pragma once

#include <gtest/gtest.h>

#include <QModelIndex>
#include <QPointer>
#include <functional>
#include <memory>
#include <string>

#include "core/support/error.h"
#include "ui/graph/graph_view.h"
#include "ui/window/main_window.h"
#include "ui/worker/local_transport.h"

class QAbstractItemView;

namespace spanlight::ui {

testing::AssertionResult has(const std::string& text, const std::string& part);

class Window : public testing::Test {
 protected:
  /// Starts with a model of window_models.py, or with none, and waits until it is shown.
  void start(const std::string& model);
  void start_with(WindowOptions options);
  /// A file of window_models.py, unless the path is absolute.
  static std::string path_of(const std::string& model);
  /// Waits until the worker and the layout are done.
  void settle();
  static void wait_until(const std::function<bool()>& holds);

  template <typename Widget>
  Widget& part(const char* name) const {
    auto* widget = dynamic_cast<Widget*>(window->findChild<QObject*>(name));
    require(widget != nullptr, "The window has no ", name);
    return *widget;
  }
  Document& document() const { return window->document(); }
  GraphView& graph() const { return part<GraphView>("graph"); }
  std::string text_of(const char* label) const;

  void press(const char* shortcut);
  static void click(QWidget& widget, QPoint position, bool twice = false);
  static void click_row(QAbstractItemView& view, const QModelIndex& index);
  void click_button(const QString& text);
  /// A row of the scope tree, by the texts from the model down: `blocks/0/act/call 2`.
  QModelIndex row(const QString& path) const;
  void click_layer(const QString& path);
  /// These wait for the new plan. To type a rule brings up the Offloads tab.
  void add_rule(const std::string& rule);
  void type_rule(const QString& rule);
  /// `waits` until the window has settled.
  void drop(const std::string& model, bool waits = true);
  /// Types the path into the file dialog that is open.
  void choose_file(const QString& path);

  /// The item with this title or caption that the graph shows, and its corner in the viewport.
  const PlacedItem* item(const std::string& words) const;
  QPoint corner_of(const PlacedItem& placed) const;
  /// The names of the ops that a graph shows highlighted, those in closed boxes too.
  static std::string highlighted(const GraphView& view);
  std::string selected_rows() const;

  /// 0 while the window has no worker.
  qint64 worker_process() const { return transport ? transport->process_id() : 0; }

  std::string worker_name = "spanlight-worker";
  QPointer<LocalTransport> transport;
  std::unique_ptr<MainWindow> window;
};

}  // namespace spanlight::ui
