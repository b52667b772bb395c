// Finding things in the graph and exporting it, in the real window.
#include <QtTest/qtestkeyboard.h>

#include <QAction>
#include <QDir>
#include <QFile>
#include <QImage>
#include <QLineEdit>
#include <QListView>
#include <QMenu>
#include <QProcess>
#include <QScrollBar>
#include <QTemporaryDir>
#include <QTextBrowser>
#include <QThread>
#include <QXmlStreamReader>

#include "tests/support/paths.h"
#include "tests/ui/test_model.h"
#include "tests/ui/window_driver.h"
#include "ui/graph/export.h"
#include "ui/graph/legend.h"
#include "ui/graph/minimap.h"
#include "ui/models/roles.h"
#include "ui/style/theme.h"

namespace spanlight::ui {
namespace {

std::string own_model(const char* name) { return test::fixture_dir("graph_models") + '/' + name; }

QByteArray content_of(const QString& path) {
  QFile file(path);
  require(file.open(QIODevice::ReadOnly), "There is no ", path.toStdString());
  return file.readAll();
}

/// The texts of a well-formed SVG file.
QStringList texts_of(const QString& path) {
  QXmlStreamReader reader(content_of(path));
  QStringList texts;
  while (!reader.atEnd()) {
    if (reader.readNext() == QXmlStreamReader::StartElement && reader.name() == u"text")
      texts << reader.readElementText();
  }
  require(!reader.hasError(), reader.errorString().toStdString());
  return texts;
}

class GraphWindow : public Window {
 protected:
  void key(Qt::Key pressed, Qt::KeyboardModifiers modifiers = {}) {
    QTest::keyClick(window->focusWidget(), pressed, modifiers);
    settle();
  }

  void command(const char* shortcut) {
    press(shortcut);
    settle();
  }

  void open_everything_and_go_to_the_top() {
    command("Ctrl+E");
    command("Ctrl+E");
    graph().centre_on({0, 0});
  }

  void search_for(const char* query) {
    command("Ctrl+K");
    QTest::keyClicks(window->focusWidget(), query);
    settle();
  }

  /// `conv2d@blocks.2.conv`
  std::string focus() const {
    const Node* node = graph().marks().focus;
    return node == nullptr
               ? ""
               : cat(node->label(), '@', document().model.info()->origins.scope_path(node->home()));
  }

  bool is_in_sight(const PlacedItem* placed) const {
    return placed != nullptr && graph().visible_area().contains(to_qt(placed->rect));
  }
  const PlacedItem* focused_item() const {
    return graph().scene()->showing(*graph().scene()->tree->find(graph().marks().focus->id));
  }

  /// The source graph has parts of the same names.
  template <typename Widget>
  Widget& margin(const char* name) const {
    return dynamic_cast<Widget&>(*graph().findChild<QWidget*>(name));
  }

  void export_as(const QString& path) {
    part<QAction>("file.export_graph").trigger();
    choose_file(path);
    wait_until([this] { return graph().findChild<QThread*>("export") == nullptr; });
  }

  QTemporaryDir folder;
};

TEST_F(GraphWindow, SearchListsRevealsAndSelectsItsMatches) {
  start("net.pt2");
  window->resize(1366, 768);
  settle();
  search_for("op:conv* scope:blocks shape:1x8x*");
  auto& list = part<QListView>("matches");
  ASSERT_TRUE(list.isVisible());
  EXPECT_EQ(list.model()->rowCount(), 6);
  key(Qt::Key_Return);
  EXPECT_EQ(focus(), "conv2d@blocks.0.conv");
  EXPECT_FALSE(list.isVisible());
  command("Shift+F3");
  EXPECT_EQ(focus(), "conv2d@blocks.5.conv");
  EXPECT_TRUE(is_in_sight(focused_item()));
  EXPECT_EQ(selected_rows(), "conv norm");
  command("F3");
  key(Qt::Key_Down);
  EXPECT_TRUE(has(text_of("match_count"), "2 of 6 matches"));
  click_row(list, list.model()->index(3, 0));
  settle();
  EXPECT_EQ(focus(), "conv2d@blocks.3.conv");

  search_for("class:Linear");
  key(Qt::Key_Return);
  EXPECT_EQ(selected_rows(), "head");
  search_for("op:add blocks");
  key(Qt::Key_Return, Qt::ControlModifier);
  EXPECT_EQ(highlighted(graph()), "add add add add add add");
  search_for("dtype:int8");
  EXPECT_TRUE(has(text_of("match_count"), "Nothing in this stage matches"));
  key(Qt::Key_Escape);
  EXPECT_EQ(text_of("match_count"), "");
  EXPECT_EQ(highlighted(graph()), "add add add add add add");
}

TEST_F(GraphWindow, GoesAlongEdgesAndBackAndForward) {
  start("net.pt2");
  EXPECT_FALSE(part<QAction>("go.back").isEnabled());
  click_layer("blocks/2/conv");
  command("Alt+Up");
  EXPECT_EQ(focus(), "relu@blocks.1.act");
  // The next block's convolution and its shortcut both read it.
  command("Alt+Down");
  auto& choice = part<QMenu>("neighbours");
  ASSERT_EQ(choice.actions().size(), 2);
  QTest::keyClick(&choice, Qt::Key_Down);
  QTest::keyClick(&choice, Qt::Key_Return);
  settle();
  EXPECT_EQ(focus(), "add@blocks.2");
  command("Alt+Left");
  EXPECT_EQ(focus(), "relu@blocks.1.act");
  EXPECT_TRUE(is_in_sight(focused_item()));
  command("Alt+Left");
  EXPECT_EQ(selected_rows(), "conv");
  EXPECT_FALSE(part<QAction>("go.back").isEnabled());
  command("Alt+Right");
  EXPECT_EQ(focus(), "relu@blocks.1.act");
  click_layer("head");
  EXPECT_FALSE(part<QAction>("go.forward").isEnabled());
  command("Esc");
  command("Alt+Left");
  EXPECT_EQ(selected_rows(), "head");
  drop("training.pt2");
  EXPECT_FALSE(part<QAction>("go.back").isEnabled());
}

TEST_F(GraphWindow, TheKeyboardAloneOpensEntersAndLeavesABox) {
  start("net.pt2");
  command("Ctrl+G");
  key(Qt::Key_Home);
  EXPECT_EQ(highlighted(graph()), "input");
  for (int step = 0; step < 10 && selected_rows() != "blocks"; ++step) key(Qt::Key_Down);
  key(Qt::Key_Return);
  for (int step = 0; step < 10 && selected_rows() != "1"; ++step) key(Qt::Key_Down);
  ASSERT_EQ(selected_rows(), "1");
  key(Qt::Key_Return);
  EXPECT_TRUE(item("1")->is_open);
  key(Qt::Key_Down);
  EXPECT_EQ(focus(), "conv2d@blocks.1.conv");
  key(Qt::Key_Right);
  EXPECT_EQ(focus(), "relu@blocks.1.act");
  key(Qt::Key_Backspace);
  EXPECT_EQ(selected_rows(), "1");
  key(Qt::Key_Return);
  EXPECT_FALSE(item("1")->is_open);
  key(Qt::Key_End);
  EXPECT_TRUE(is_in_sight(&graph().scene()->items.back()));
  const Selection last = document().selection.current();
  const double top = graph().visible_area().top();
  key(Qt::Key_Up, Qt::ShiftModifier);
  EXPECT_LT(graph().visible_area().top(), top);
  EXPECT_EQ(document().selection.current(), last);
}

TEST_F(GraphWindow, TheSelectionStaysInSightWhenTheViewGetsLower) {
  start("net.pt2");
  window->resize(1366, 1000);
  settle();
  search_for("op:conv* scope:blocks.3");
  key(Qt::Key_Return);
  const QRectF card = to_qt(focused_item()->rect);
  graph().centre_on(card.center() - QPointF(0, graph().visible_area().height() / 3));
  ASSERT_TRUE(is_in_sight(focused_item()));
  window->resize(1366, 700);
  settle();
  EXPECT_TRUE(is_in_sight(focused_item()));
}

TEST_F(GraphWindow, TheMinimapAndTheZoomsGoWhereTheySay) {
  start("net.pt2");
  open_everything_and_go_to_the_top();
  auto& minimap = margin<Minimap>("minimap");
  ASSERT_FALSE(is_in_sight(item("head")));
  click(minimap, minimap.transform().map(to_qt(item("head")->rect).center()).toPoint());
  EXPECT_TRUE(is_in_sight(item("head")));
  command("Ctrl+0");
  EXPECT_TRUE(
      std::ranges::all_of(graph().scene()->items, [&](const PlacedItem& one) { return is_in_sight(&one); }));
  click(*graph().viewport(), corner_of(*item("3")) + QPoint(15, 1));
  command("Ctrl+9");
  EXPECT_TRUE(is_in_sight(item("3")));
  EXPECT_EQ(selected_rows(), "3");
  EXPECT_GT(graph().zoom(), 1);

  for (const char* beside : {"minimap", "legend"})
    EXPECT_FALSE(margin<QWidget>(beside).geometry().intersects(graph().viewport()->geometry())) << beside;
  part<QAction>("go.minimap").trigger();
  EXPECT_FALSE(minimap.isVisible());
}

TEST_F(GraphWindow, MarksRepeatsAndKeepsOpenScopesByName) {
  start("net.pt2");
  EXPECT_EQ(row("blocks").data(kNoteRole).toString().left(2).toStdString(), "×6");
  EXPECT_EQ(row("blocks/2").data(kNoteRole).toString().toStdString(), "Block");
  graph().set_open_scopes({"blocks", "blocks.4", "no.such.layer"});
  settle();
  EXPECT_EQ(card_of(*graph().scene()->tree, item("blocks")->id, {}).repeats, "×6");
  EXPECT_TRUE(item("4")->is_open);
  EXPECT_FALSE(item("3")->is_open);
  EXPECT_EQ(graph().open_scopes(), (std::vector<std::string>{"blocks", "blocks.4"}));
}

TEST_F(GraphWindow, ColoursByErrorAndSaysItInWords) {
  start(own_model("troubled.pt2"));
  part<QAction>("run.verify").trigger();
  settle();
  ASSERT_TRUE(graph().marks().by_error()) << text_of("reason");
  const auto grade = [&](const char* layer) {
    return grade_of(graph().marks().items[item(layer)->id].comparison);
  };
  EXPECT_EQ(grade("cell"), Grade::Matches);
  EXPECT_EQ(grade("root"), Grade::NotFinite);
  EXPECT_EQ(grade("noise"), Grade::NotComparable);
  EXPECT_EQ(margin<LegendBar>("legend").legend().texts().mid(0, 3),
            (QStringList{"matches", "NaN or infinity", "not comparable"}));
  export_as(folder.filePath("errors.svg"));
  EXPECT_TRUE(texts_of(folder.filePath("errors.svg")).contains("NaN, as in LibTorch"));
  click_layer("noise");
  EXPECT_TRUE(has(part<QTextBrowser>("node").toPlainText().toStdString(), "not comparable"));
}

TEST_F(GraphWindow, OutlinesWhatLibTorchRuns) {
  start_with({.model = {.path = path_of("net.pt2"),
                        .offloads = offloads({"blocks.2=libtorch", "blocks.3=libtorch"})}});
  graph().set_open_scopes({"blocks"});
  settle();
  const PlacedItem* region = item("libtorch region 0");
  ASSERT_NE(region, nullptr);
  EXPECT_TRUE(to_qt(region->rect).contains(to_qt(item("3")->rect)));
  EXPECT_FALSE(to_qt(region->rect).intersects(to_qt(item("4")->rect)));
}

TEST_F(GraphWindow, AnUnrolledLoopRunsDownThePage) {
  start_with({.model = {.path = own_model("unrolled.pt"), .shapes = {"x=2x4"}}});
  document().model.show_stage("imported");
  settle();
  EXPECT_NE(item("cell, turn 3"), nullptr);
  for (const PlacedWire& wire : graph().scene()->wires) {
    for (const Curve& curve : wire.curves) EXPECT_LE(curve.from.y, curve.to.y);
  }
}

TEST_F(GraphWindow, ASelectedBoxThatIsWiderThanTheViewShowsItsTitle) {
  start("net.pt2");
  open_everything_and_go_to_the_top();
  graph().setFixedWidth(260);
  click_layer("blocks/1");
  settle();
  const QRectF box = to_qt(item("1")->rect);
  ASSERT_GT(box.width(), graph().visible_area().width());
  EXPECT_TRUE(graph().visible_area().contains(QRectF(box.topLeft(), QSizeF(100, kHeaderHeight))));
}

TEST_F(GraphWindow, TheLabelOfTheBoxAroundTheViewNeverCoversAHeader) {
  start("net.pt2");
  open_everything_and_go_to_the_top();
  graph().setFixedWidth(420);
  click_layer("blocks/1");
  settle();
  const QRectF box = to_qt(item("1")->rect);
  const auto is_label_at = [&](double y) {
    const QPoint in_label(24, 13);
    graph().horizontalScrollBar()->setValue(qRound(box.left() * graph().zoom()));
    graph().verticalScrollBar()->setValue(qRound(y * graph().zoom()) - in_label.y());
    return graph().viewport()->grab().toImage().pixelColor(in_label) == theme().surface;
  };
  EXPECT_FALSE(is_label_at(box.top() + 3));
  EXPECT_FALSE(is_label_at(box.top() + (kHeaderHeight / 2.0)));
  int labelled = 0;
  for (int y = kHeaderHeight; y < box.height(); y += 4) labelled += is_label_at(box.top() + y) ? 1 : 0;
  EXPECT_GT(labelled, 0);
}

TEST_F(GraphWindow, ExportsAllOfTheGraphInEachFormat) {
  start("net.pt2");
  open_everything_and_go_to_the_top();
  ASSERT_FALSE(is_in_sight(item("head")));
  for (const char* name : {"net.svg", "net.pdf", "net.png"}) export_as(folder.filePath(name));
  const QStringList texts = texts_of(folder.filePath("net.svg"));
  EXPECT_EQ(texts.count("conv, norm"), 6);
  for (const char* text : {"head", "1×8×16×16", "fused kernel"}) EXPECT_TRUE(texts.contains(text)) << text;
  const QByteArray pdf = content_of(folder.filePath("net.pdf"));
  EXPECT_TRUE(pdf.startsWith("%PDF-1.6") && pdf.contains("/Count 1") && pdf.contains("/FontFile"));
  EXPECT_FALSE(pdf.contains("/Subtype /Image"));
  const QImage png(folder.filePath("net.png"));
  EXPECT_GT(png.height(), 2 * graph().scene()->size.height);
  // The spine of wires and cards leaves no row of the graph blank.
  for (int y = 80; y < 2 * graph().scene()->size.height; ++y) {
    const auto* line = reinterpret_cast<const QRgb*>(png.constScanLine(y));
    ASSERT_NE(std::count(line, line + png.width(), line[0]), png.width()) << y;
  }

  export_as(folder.filePath("net.jpeg"));
  EXPECT_TRUE(has(text_of("reason"), "End it in .svg, .pdf or .png"));
  EXPECT_EQ(QDir(folder.path()).entryList(QDir::Files | QDir::Hidden).size(), 3);
}

TEST(PngScale, IsSharpUntilTheImageWouldBeTooLarge) {
  EXPECT_EQ(png_scale({800, 9'000}), 2);
  EXPECT_EQ(png_scale({800, 30'000}), 1);
  EXPECT_DOUBLE_EQ(png_scale({1'000, 320'000}), 0.5);
  EXPECT_LT(png_scale({300, 9'000'000}) * 9'000'000, 1e6);
}

TEST_F(GraphWindow, RenderNeedsNoDisplayAndKeepsAModelsTextAsText) {
  const auto render = [&](const std::string& model, const QStringList& options) {
    QProcess process;
    QProcessEnvironment environment = QProcessEnvironment::systemEnvironment();
    for (const char* name : {"DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"}) environment.remove(name);
    process.setProcessEnvironment(environment);
    process.start(to_qt(test::bin_dir() + "/spanlight"),
                  QStringList{"render", to_qt(model), "-o", folder.filePath("graph.svg")} + options);
    process.waitForFinished(-1);
    return cat(process.exitCode(), ' ', process.readAllStandardError().toStdString());
  };
  const auto texts = [&] { return texts_of(folder.filePath("graph.svg")); };
  ASSERT_EQ(render(own_model("marked_up.pt"), {"--depth", "0"}), "0 ");
  EXPECT_TRUE(texts().contains("<svg>&amp; "));
  EXPECT_FALSE(texts().contains("fc"));
  ASSERT_EQ(render(path_of("net.pt2"), {"--colour-by", "precision"}), "0 ");
  EXPECT_TRUE(texts().contains("float32"));
  ASSERT_EQ(render(path_of("net.pt2"), {"--precision", "blocks.1=bfloat16"}), "0 ");
  EXPECT_TRUE(texts().contains("float32") && texts().contains("bfloat16") && texts().contains("conversion"));
  ASSERT_EQ(render(path_of("net.pt2"), {"--stage", "imported", "--depth", "2"}), "0 ");
  EXPECT_EQ(texts().count("batch_norm"), 6);
  EXPECT_TRUE(render(path_of("net.pt2"), {"--stage", "nonsense"}).starts_with("1 error: "));
  EXPECT_TRUE(has(render(path_of("weights.pt"), {}), "holds no graph"));
  EXPECT_EQ(texts().count("batch_norm"), 6);
}

}  // namespace
}  // namespace spanlight::ui
