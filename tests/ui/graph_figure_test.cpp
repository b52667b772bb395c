// The graph as a figure, in the real window: a 30-layer decoding step on a screen of 1920×1080.
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <QAction>
#include <QFileDialog>
#include <QTemporaryDir>
#include <QThread>
#include <algorithm>
#include <array>
#include <future>
#include <semaphore>

#include "tests/support/paths.h"
#include "tests/ui/test_model.h"
#include "tests/ui/window_driver.h"
#include "ui/graph/legend.h"
#include "ui/logic/details.h"
#include "ui/models/scope_model.h"

namespace spanlight::ui {
namespace {

class GraphFigure : public Window {
 protected:
  void start_decoder(ModelOptions options = {}) {
    options.path = test::fixture_dir("graph_models") + "/decoder.pt2";
    start_with({.model = std::move(options)});
    window->resize(1920, 1080);
    settle();
  }

  const Scene& scene() const { return *graph().scene(); }
  const PlacedItem& shown(const std::string& words) const {
    const PlacedItem* found = item(words);
    require(found != nullptr, "The graph shows no ", words);
    return *found;
  }
  Card card(const PlacedItem& placed) const { return card_of(*scene().tree, placed.id, {}); }
  bool is_in_sight(const Rect& rect) const { return graph().visible_area().contains(to_qt(rect)); }

  void click_on(const Rect& rect, bool twice = false) {
    click(*graph().viewport(), graph().transform().map(to_qt(rect).center()).toPoint(), twice);
    settle();
  }
  void toggle(const PlacedItem& box) {
    click(*graph().viewport(), graph().transform().map(chevron_area(box).center()).toPoint());
    settle();
  }

  QStringList legend() const {
    return dynamic_cast<LegendBar&>(*graph().findChild<QWidget*>("legend")).legend().texts();
  }
};

TEST_F(GraphFigure, ADecodingStepOpensOnAllOfItsBody) {
  start_decoder();
  for (const PlacedItem& placed : scene().items) EXPECT_TRUE(is_in_sight(placed.rect)) << card(placed).title;
  EXPECT_GT(graph().zoom(), 1);
  EXPECT_FALSE(shown("layers").is_open);
  EXPECT_EQ(card(shown("layers")).repeats, "×30");
  EXPECT_EQ(std::ranges::count_if(scene().items,
                                  [&](const PlacedItem& placed) { return card(placed).repeats == "×30"; }),
            3);
  EXPECT_LT(scene().wires.size(), 10U);
}

TEST_F(GraphFigure, TheBlocksOfAnOpenStackHaveTagsAndStandInOneColumn) {
  start_decoder();
  toggle(shown("layers"));
  EXPECT_EQ(shown("29").rect.left, shown("0").rect.left);
  for (const PlacedWire& wire : scene().wires) EXPECT_LT(wire.bounds.height(), 3 * shown("0").rect.height());
  const auto is_mask = [](const Annex& tag) { return tag.text.ends_with("(mask)"); };
  std::vector<Annex> masks;
  std::ranges::copy_if(scene().annexes, std::back_inserter(masks), is_mask);
  ASSERT_EQ(masks.size(), 31U);
  const Annex& given = *std::ranges::find(masks, Annex::Kind::GivenTag, &Annex::kind);
  EXPECT_LT(given.rect.bottom, shown("layers").rect.top);

  graph().centre_on(to_qt(masks.back().rect).center());
  ASSERT_FALSE(is_in_sight(given.rect));
  click_on(masks.back().rect, true);
  EXPECT_EQ(graph().marks().focus->id, given.value.node);
  EXPECT_TRUE(graph().visible_area().intersects(to_qt(given.rect)));

  press("Ctrl+E");
  settle();
  EXPECT_TRUE(shown("29").is_open);
  EXPECT_NEAR(shown("29").rect.left, shown("1").rect.left, 16);
}

TEST_F(GraphFigure, ABlockFitsWithItsAttentionOpenAndItsBranchesInOrder) {
  start_decoder();
  click_layer("layers/1/attn");
  ASSERT_TRUE(shown("attn").is_open);
  EXPECT_TRUE(is_in_sight(shown("1").rect));
  EXPECT_GE(graph().zoom(), 0.8);
  const Rect query = shown("q_proj").rect;
  const Rect key = shown("k_proj").rect;
  const Rect value = shown("v_proj").rect;
  EXPECT_TRUE(query.top == key.top && key.top == value.top);
  EXPECT_TRUE(query.right < key.left && key.right < value.left);
  EXPECT_TRUE(legend().contains("reshape") && legend().contains("transpose"));
  for (const PlacedWire& labelled : scene().wires) {
    for (const PlacedWire& wire : scene().wires) {
      for (const Curve& curve : wire.curves) {
        const QRectF span = QRectF(to_qt(curve.from), to_qt(curve.to)).normalized().adjusted(-1, 0, 1, 0);
        EXPECT_FALSE(span.intersects(to_qt(labelled.label_rect))) << labelled.label;
      }
    }
  }
}

TEST_F(GraphFigure, EveryOpOfALayerIsOneClickAway) {
  start_decoder();
  click_layer("layers/1/attn");
  const BoxTree& tree = *scene().tree;
  const std::vector<ItemId> ops = tree.nodes_within(shown("attn").id);
  int listed = 0;
  for (const ItemId op : ops) {
    const PlacedItem placed = *scene().showing(op);
    ASSERT_EQ(placed.id, op);
    listed += placed.is_listed ? 1 : 0;
    click_on(placed.rect);
    EXPECT_EQ(graph().marks().focus, tree[op].entry->node);
  }
  EXPECT_GT(2 * listed, std::ssize(ops));
  click_layer("layers/1/act");
  EXPECT_EQ(highlighted(graph()), "gelu");
  const PlacedItem& kernel = shown("fc1");
  ASSERT_FALSE(kernel.is_open);
  EXPECT_EQ(card(kernel).ops.back().text, "gelu");
  EXPECT_EQ(item("gelu"), nullptr);
  toggle(kernel);
  EXPECT_NE(item("gelu"), nullptr);
}

TEST_F(GraphFigure, AListedOpComesIntoSightWithTheTitleOfItsCard) {
  start_decoder();
  click_layer("layers/1/fc1");
  const Rect kernel = shown("fc1").rect;
  graph().centre_on(QPointF(kernel.left, kernel.top + 10 + (graph().visible_area().height() / 2)));
  ASSERT_FALSE(is_in_sight(kernel));
  click_layer("layers/1/act");
  ASSERT_FALSE(shown("fc1").is_open);
  EXPECT_TRUE(is_in_sight(shown("fc1").rect));
}

TEST_F(GraphFigure, ConstantsFoldedFromOneWeightAreNamedApart) {
  start_decoder();
  click_layer("layers/1/attn");
  std::set<std::string> names;
  for (const PlacedItem& placed : scene().items) {
    for (const Chip& chip : card(placed).chips) {
      if (chip.text.find("inv_freq") != std::string::npos) names.insert(chip.text);
    }
  }
  EXPECT_EQ(names, (std::set<std::string>{"cos(inv_freq) 4×8", "sin(inv_freq) 4×8"}));
  std::set<std::string> titles;
  const StageIndex& stage = *document().model.stage();
  for (const StageIndex::Entry& entry : stage.entries()) {
    if (!node_title(*entry.node).ends_with("inv_freq")) continue;
    const DetailSources known{*document().model.info(), document().model.statistics(), &stage};
    titles.insert(describe(known, Selection::of(stage, *entry.node)).title);
  }
  EXPECT_EQ(titles, (std::set<std::string>{"cos(inv_freq)", "sin(inv_freq)"}));
}

TEST_F(GraphFigure, ACardCountsTheOpsThatTheTreeDoes) {
  start_decoder();
  const auto in_tree = [&](const char* path) {
    return row(path).siblingAtColumn(ScopeModel::kOps).data().toString().toStdString() + " ops";
  };
  EXPECT_TRUE(card(shown("layers")).caption.starts_with(in_tree("layers")));
  toggle(shown("layers"));
  EXPECT_TRUE(card(shown("0")).caption.starts_with(in_tree("layers/0")));
  EXPECT_TRUE(card(shown("7")).caption.starts_with(in_tree("layers/7")));
  EXPECT_GT((*scene().tree)[shown("7").id].ops_elsewhere, 0);
}

TEST_F(GraphFigure, OnlyWhatRunsElsewhereSaysWhere) {
  start_decoder({.placements = placements({"layers.2=cuda:0", "layers.4=opencl:0"})});
  EXPECT_EQ(card(shown("1")).placement, "");
  EXPECT_EQ(card(shown("2")).placement, "cuda:0");
  EXPECT_EQ(card(shown("4")).placement, "opencl:0");
  EXPECT_TRUE(has(card(shown("device_copy")).placement, " → "));
  EXPECT_EQ(graph().marks().legend.at("cuda:0 · native"), Hue::Green);
}

TEST_F(GraphFigure, WhereMostRunsOnAGpuTheHostIsWhatIsSaid) {
  start_decoder({.placements = placements({"layers=cuda:0", "layers.2=cpu:0"})});
  EXPECT_EQ(card(shown("1")).placement, "");
  EXPECT_EQ(card(shown("2")).placement, "cpu:0");
}

TEST_F(GraphFigure, APrecisionIsSaidOnlyWhereItDiffersFromMost) {
  start_decoder({.precisions = {{"head", Precision::BFloat16}}});
  EXPECT_EQ(card(shown("layers")).precision, "");
  EXPECT_EQ(card(shown("head")).precision, "bfloat16");
  add_rule("bfloat16");
  EXPECT_EQ(card(shown("head")).precision, "");
  add_rule("head=float32");
  EXPECT_EQ(card(shown("head")).precision, "float32");
}

TEST_F(GraphFigure, AFusedOpsTimeIsAnEstimateAndItsKernelsIsNot) {
  start("net.pt2");
  press("Ctrl+Shift+R");
  settle();
  click_layer("blocks/1");
  EXPECT_TRUE(graph().marks().items[shown("conv, norm").id].is_estimate);
  EXPECT_GT(graph().marks().items[shown("2").id].milliseconds, 0);
  EXPECT_FALSE(graph().marks().items[shown("2").id].is_estimate);
}

/// A named pipe that holds up its writer until the test lets it be read.
class SlowPipe {
 public:
  explicit SlowPipe(const std::string& path) {
    require(mkfifo(path.c_str(), S_IRUSR | S_IWUSR) == 0, "There is no pipe");
    content_ = std::async(std::launch::async, [this, path] {
      // A window that waits for the pipe cannot release it, so the wait has an end.
      was_released_ = release_.try_acquire_for(kPatience);
      return read_all(path);
    });
  }
  SlowPipe(const SlowPipe&) = delete;
  SlowPipe& operator=(const SlowPipe&) = delete;
  ~SlowPipe() { release_.release(); }

  std::string release_and_read() {
    release_.release();
    std::string content = content_.get();
    EXPECT_TRUE(was_released_) << "The window was blocked until the pipe was read";
    return content;
  }

 private:
  static constexpr std::chrono::milliseconds kPatience = std::chrono::minutes(1);

  /// Empty where nothing ever writes.
  static std::string read_all(const std::string& path) {
    pollfd pipe{.fd = open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC), .events = POLLIN};
    std::string content;
    std::array<char, 4096> buffer{};
    for (ssize_t count = 1; count > 0 && poll(&pipe, 1, kPatience.count()) > 0;) {
      count = read(pipe.fd, buffer.data(), buffer.size());
      content.append(buffer.data(), std::max<ssize_t>(count, 0));
    }
    close(pipe.fd);
    return content;
  }

  std::counting_semaphore<2> release_{0};
  bool was_released_ = false;
  std::future<std::string> content_;
};

TEST_F(GraphFigure, WorksOnWhileAGraphIsExported) {
  start_decoder();
  const QTemporaryDir folder;
  const QString path = folder.filePath("graph.svg");
  SlowPipe pipe(path.toStdString());
  part<QAction>("file.export_graph").trigger();
  window->findChild<QFileDialog*>()->setOption(QFileDialog::DontConfirmOverwrite);
  choose_file(path);
  ASSERT_NE(graph().findChild<QThread*>("export"), nullptr);
  click_layer("layers/1/attn");
  EXPECT_TRUE(shown("attn").is_open);
  drop("net.pt2");
  const std::string picture = pipe.release_and_read();
  EXPECT_TRUE(has(picture, ">embed<") && has(picture, "</svg>"));
  EXPECT_FALSE(has(picture, "q_proj"));
  wait_until([this] { return graph().findChild<QThread*>("export") == nullptr; });
}

}  // namespace
}  // namespace spanlight::ui
