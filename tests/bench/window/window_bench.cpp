// Works the real window by clicks and wheel turns, and prints JSON: a line when the first graph is
// shown, and one with the times at the end.
//
// Usage: window_bench MODEL start|work|layout [--cpu-time]. The last counts this process's CPU time, which
// holds steady on a busy machine.
#include <QtTest/qtestmouse.h>

#include <QApplication>
#include <QDockWidget>
#include <QJsonArray>
#include <QJsonDocument>
#include <QJsonObject>
#include <QPointer>
#include <QTabWidget>
#include <QTemporaryDir>
#include <QToolButton>
#include <QTreeView>
#include <QWheelEvent>
#include <clocale>
#include <cstdio>
#include <ctime>
#include <fstream>
#include <random>

#include "core/support/error.h"
#include "ui/graph/graph_view.h"
#include "ui/logic/search.h"
#include "ui/window/main_window.h"
#include "ui/worker/local_transport.h"

namespace spanlight::ui {
namespace {

constexpr QSize kScreen(1920, 1080);
constexpr int kSamples = 5;
constexpr size_t kMostVerified = 50'000;
constexpr int kFrames = 30;
constexpr int kNotch = 120;

double peak_megabytes(qint64 process) {
  std::ifstream status(cat("/proc/", process, "/status"));
  for (std::string word; status >> word;) {
    if (double kibibytes = 0; word == "VmHWM:" && status >> kibibytes) return kibibytes * 1024 / 1e6;
  }
  fail("The memory of process ", process, " cannot be read.");
}

class Bench {
 public:
  Bench(const std::string& model, clockid_t clock)
      : clock_(clock),
        window_({.make_transport = [this](const WorkerMachine& /*machine*/) { return connect_to_worker(); },
                 .model = {.path = model}}),
        document_(window_.document()),
        graph_(part<GraphView>("graph")) {
    QObject::connect(&document_.feedback, &Feedback::failed, &window_,
                     [this](const QString& action, const QString& reason) {
                       failure_ = (action + ": " + reason).toStdString();
                     });
    window_.resize(kScreen);
    window_.show();
    wait_until([this] { return graph_.scene() != nullptr; });
    samples_["memory"]["peak"] = {peak_megabytes(QApplication::applicationPid()) +
                                  peak_megabytes(transport_->process_id())};
  }

  /// After a profile, so that the tables, charts and times follow too.
  void work() {
    settle();
    document_.results.run(true);
    settle();
    // LibTorch would take minutes over the largest model.
    if (document_.model.stage()->entries().size() < kMostVerified) document_.results.verify();
    settle();
    document_.appearance.set_colour_by(ColourBy::Time);
    open_scopes();
    auto& results = part<QTabWidget>("results");
    for (int tab = 0; tab < results.count(); ++tab) {
      results.setCurrentIndex(tab);
      select_layers("a layer, with " + results.tabText(tab).section(' ', 0, 0) + " in front");
    }
    results.setCurrentIndex(0);
    for (const QString chart : {"Timeline", "Roofline", "Layers"}) {
      part<QToolButton>(qPrintable(chart.toLower() + "_view")).click();
      if (chart != "Layers") select_layers("a layer, with " + chart + " in front");
    }
    select_ops();
    select_much();
    auto& views = part<QTabWidget>("views");
    for (int tab = 1; tab < views.count(); ++tab) {
      if (dynamic_cast<GraphView*>(views.widget(tab)) != nullptr) continue;
      views.setCurrentIndex(tab);
      select_layers("a layer, with " + views.tabText(tab) + " in front");
    }
    views.setCurrentIndex(0);
    for (QDockWidget* dock : window_.findChildren<QDockWidget*>()) dock->hide();
    document_.selection.select({});
    graph_.reset_boxes();
    move_about("as first shown");
    open_everything();
    move_about("fully open");
  }

  void lay_out() {
    for (const std::string& stage :
         {document_.model.ir_stages().back().name, document_.model.ir_stages().front().name}) {
      graph_.reset_boxes();
      document_.model.show_stage(stage);
      settle();
      time("layout", "stage " + to_qt(stage), [this] {
        open_everything();
        wait_for_layout();
      });
    }
  }

  void print() const {
    QJsonObject all;
    for (const auto& [action, ways] : samples_) {
      QJsonObject by_way;
      for (const auto& [way, times] : ways) by_way[way] = times;
      all[action] = by_way;
    }
    std::puts(QJsonDocument(all).toJson(QJsonDocument::Compact).constData());
    std::fflush(stdout);
  }

 private:
  std::unique_ptr<Transport> connect_to_worker() {
    auto local = std::make_unique<LocalTransport>(QApplication::applicationDirPath().toStdString() +
                                                  "/spanlight-worker");
    transport_ = local.get();
    return local;
  }

  template <typename Widget>
  Widget& part(const char* name) const {
    auto* widget = dynamic_cast<Widget*>(window_.findChild<QObject*>(name));
    require(widget != nullptr, "The window has no ", name);
    return *widget;
  }

  /// Replots, lays out and paints all that is due. Replies of the worker and the layout thread stay queued.
  void paint() const {
    for (QWidget* widget : window_.findChildren<QWidget*>()) {
      if (widget->inherits("QCustomPlot")) QApplication::sendPostedEvents(widget, QEvent::MetaCall);
    }
    QApplication::sendPostedEvents(nullptr, QEvent::LayoutRequest);
    QApplication::sendPostedEvents(nullptr, QEvent::UpdateRequest);
  }

  void wait_until(const std::function<bool()>& holds) {
    while (!holds() && failure_.empty()) QApplication::processEvents(QEventLoop::WaitForMoreEvents);
    require(failure_.empty(), failure_);
    paint();
  }

  void wait_for_layout() {
    wait_until([this] { return !graph_.is_laying_out(); });
  }

  void settle() {
    QApplication::processEvents();
    wait_until([this] { return !graph_.is_laying_out() && document_.jobs.activity() == nullptr; });
    QApplication::processEvents();
  }

  double now() const {
    timespec time{};
    clock_gettime(clock_, &time);
    return (static_cast<double>(time.tv_sec) * 1e3) + (static_cast<double>(time.tv_nsec) / 1e6);
  }

  void time(const QString& action, const QString& way, const std::function<void()>& act) {
    const double begin = now();
    act();
    paint();
    samples_[action][way].append(now() - begin);
  }

  template <typename Items>
  auto any_of(const Items& items) {
    require(!items.empty(), "The model has too little to work with.");
    return items[chance_() % items.size()];
  }

  std::vector<PlacedItem> closed_boxes_within(ItemId box) const {
    const BoxTree& tree = *graph_.scene()->tree;
    std::vector<PlacedItem> cards;
    for (const PlacedItem& item : graph_.scene()->items) {
      const bool is_within = box < item.id && item.id < tree[box].end;
      if (is_within && !item.is_open && tree[item.id].can_close()) cards.push_back(item);
    }
    return cards;
  }

  /// The second time opens the fused kernels.
  void open_everything() {
    graph_.open_all();
    graph_.open_all();
  }

  QPoint scrolled_to(QPointF point) {
    graph_.centre_on(point);
    settle();
    return graph_.transform().map(point).toPoint();
  }

  /// Each time a box of the first picture, and then down into it as far as it goes.
  void open_scopes() {
    for (int sample = 0; sample < kSamples; ++sample) {
      graph_.reset_boxes();
      settle();
      ItemId box = kRootItem;
      for (int level = 1; !closed_boxes_within(box).empty(); ++level) {
        const PlacedItem card = any_of(closed_boxes_within(box));
        const QPoint arrow = scrolled_to(chevron_area(card).center());
        time("open", QString("a click, %1 down").arg(level), [&] {
          QTest::mouseClick(graph_.viewport(), Qt::LeftButton, {}, arrow);
          wait_for_layout();
        });
        box = card.id;
        require(graph_.scene()->showing(box)->is_open, "A click did not open its box.");
      }
    }
  }

  /// The boxes that a selection opens count as the opening of a scope, from the same start.
  void select(const QString& way, const std::function<void()>& act) {
    settle();
    const Selection before = document_.selection.current();
    const double begin = now();
    time("select", way, act);
    require(document_.selection.current() != before, "The selection did not change: ", way.toStdString());
    if (!graph_.is_laying_out()) return;
    wait_for_layout();
    samples_["open"]["by selecting what is inside"].append(now() - begin);
  }

  void select_layers(const QString& way) {
    auto& tree = part<QTreeView>("scopes");
    const QAbstractItemModel& rows = *tree.model();
    for (int sample = 0; sample < kSamples;) {
      QPersistentModelIndex row = rows.index(0, 0);
      while (rows.rowCount(row) > 0)
        row = rows.index(static_cast<int>(chance_() % rows.rowCount(row)), 0, row);
      if (sample % 2 == 1) row = row.parent();
      if (tree.selectionModel()->isSelected(row)) continue;
      tree.scrollTo(row);
      settle();
      select(way,
             [&] { QTest::mouseClick(tree.viewport(), Qt::LeftButton, {}, tree.visualRect(row).center()); });
      ++sample;
    }
  }

  void select_ops() {
    const StageIndex& stage = *document_.model.stage();
    for (int sample = 0; sample < kSamples; ++sample) {
      const StageIndex::Entry* op = stage.find(any_of(stage.graph().groups()).nodes.back());
      select("an op, from another view",
             [&] { document_.selection.select(Selection::of(stage, *op->node)); });
      const QRectF card = to_qt(graph_.scene()->showing(*graph_.scene()->tree->find(*op))->rect);
      graph_.setFocus();
      document_.selection.select({}, &graph_);
      const QPoint middle = scrolled_to(card.center());
      select("an op, by a click", [&] { QTest::mouseClick(graph_.viewport(), Qt::LeftButton, {}, middle); });
    }
  }

  void select_much() {
    const StageIndex* stage = document_.model.stage().get();
    const Selection products =
        selection_of(stage, search(document_.model.info()->origins, stage, "op:matmul"));
    for (int sample = 0; sample < kSamples; ++sample) {
      select("the whole model", [&] { document_.selection.select(Selection::of(kRootScope)); });
      select("every matmul", [&] { document_.selection.select(products); });
    }
  }

  void turn_wheel(const QString& way, int angle, Qt::KeyboardModifiers modifiers) {
    const QPointF middle = QRectF(graph_.viewport()->rect()).center();
    QWheelEvent turn(middle, graph_.viewport()->mapToGlobal(middle), {}, {0, angle}, {}, modifiers,
                     Qt::NoScrollPhase, false);
    time("paint", way, [&] { QApplication::sendEvent(graph_.viewport(), &turn); });
  }

  /// Just above 50% and 20%, the most cards are drawn at each level of detail.
  void move_about(const QString& state) {
    settle();
    const std::vector<PlacedItem>& items = graph_.scene()->items;
    const QPointF middle = to_qt(items[items.size() / 2].rect).center();
    for (const int percent : {100, 51, 21, 5}) {
      graph_.zoom_by(percent / 100.0 / graph_.zoom());
      scrolled_to(middle);
      for (int frame = 0; frame < kFrames; ++frame)
        turn_wheel(QString("panning at %1%, %2").arg(percent).arg(state),
                   frame < kFrames / 2 ? -kNotch : kNotch, {});
    }
    graph_.zoom_by(2 / graph_.zoom());
    scrolled_to(middle);
    for (int frame = 0; frame < kFrames; ++frame)
      turn_wheel("zooming, " + state, -kNotch / 2, Qt::ControlModifier);
    graph_.fit();
    for (int frame = 0; frame < kFrames; ++frame)
      turn_wheel("zooming in from the whole, " + state, kNotch / 2, Qt::ControlModifier);
  }

  clockid_t clock_;
  QPointer<LocalTransport> transport_;
  MainWindow window_;
  Document& document_;
  GraphView& graph_;
  std::string failure_;
  std::mt19937 chance_{0};
  std::map<QString, std::map<QString, QJsonArray>> samples_;
};

}  // namespace
}  // namespace spanlight::ui

int main(int argc, char** argv) try {
  using namespace spanlight;
  const std::vector<std::string> words(argv + 1, argv + argc);
  require(words.size() >= 2, "Usage: window_bench MODEL start|work|layout [--cpu-time]");
  // The user's own settings neither count nor change.
  const QTemporaryDir home;
  qputenv("XDG_CONFIG_HOME", home.path().toUtf8());
  if (qEnvironmentVariableIsEmpty("QT_QPA_PLATFORM")) qputenv("QT_QPA_PLATFORM", "offscreen");
  // The offscreen platform says so at every change of layout.
  qInstallMessageHandler([](QtMsgType, const QMessageLogContext&, const QString& message) {
    if (!message.contains("propagateSizeHints")) std::fprintf(stderr, "%s\n", qPrintable(message));
  });
  const QApplication application(argc, argv);
  std::setlocale(LC_NUMERIC, "C");
  QApplication::setOrganizationName("spanlight");
  ui::Bench bench(words[0], words.back() == "--cpu-time" ? CLOCK_PROCESS_CPUTIME_ID : CLOCK_MONOTONIC);
  bench.print();
  if (words[1] == "work") bench.work();
  if (words[1] == "layout") bench.lay_out();
  bench.print();
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
