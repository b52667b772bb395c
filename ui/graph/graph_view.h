// The graph of one stage: nested boxes that open in place, tied to the selection.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "ui/graph/canvas.h"
#include "ui/graph/card_painter.h"
#include "ui/graph/layout_thread.h"

namespace spanlight::ui {

class Appearance;
class LegendBar;
class Minimap;
class OpenModel;
class Results;
class SharedSelection;

class GraphView final : public Canvas {
 public:
  enum class Subject : uint8_t { CurrentStage, SourceStage };

  GraphView(OpenModel& model, const Results& results, SharedSelection& selection,
            const Appearance& appearance, LayoutThread& layouts, Subject subject);

  /// Opens every layer, and the next time the fused kernels and lists too.
  void open_all();
  /// Goes back to the boxes that were open at first.
  void reset_boxes();
  /// The open boxes, as `names_of` in opening.h spells them. Absent until some were shown or set.
  std::optional<std::vector<std::string>> open_scopes() const;
  /// For the open model, whether the view is shown yet or not. Unknown names are ignored.
  void set_open_scopes(std::vector<std::string> names);
  void zoom_to_selection();
  void show_minimap(bool is_shown);

  /// Null until it has arrived.
  std::shared_ptr<const StageIndex> stage() const;
  /// What is drawn. Null before the first layout.
  const Scene* scene() const { return scene_.get(); }
  const std::shared_ptr<const Scene>& shared_scene() const { return scene_; }
  const Marks& marks() const { return marks_; }
  /// Needs a scene.
  Picture picture() const;
  bool is_laying_out() const { return pending_ != nullptr; }
  /// Where in the viewport a menu about the selection belongs.
  QPoint menu_position() const;

 protected:
  void paintEvent(QPaintEvent* event) override;
  void showEvent(QShowEvent* event) override;
  void resizeEvent(QResizeEvent* event) override;
  void changeEvent(QEvent* event) override;
  void view_moved() override;

  // In graph_view_input.cpp.
  void clicked(QPointF point) override;
  void mouseMoveEvent(QMouseEvent* event) override;
  void mouseDoubleClickEvent(QMouseEvent* event) override;
  void keyPressEvent(QKeyEvent* event) override;
  void mousePressEvent(QMouseEvent* event) override;
  bool viewportEvent(QEvent* event) override;

 private:
  /// What the view does when the next layout arrives, the strongest last.
  enum class Move : uint8_t { HoldStill, Fit, Reveal, ZoomToSelection };

  void start_over(bool same_file);
  /// A hidden view does no work until it is shown.
  void catch_up();
  void follow_selection(const QObject* picker);
  void toggle(const PlacedItem& box);
  OpenBoxes all_open() const;
  void lay_out();
  void adopt(Scene scene);
  void go_to(const std::vector<ItemId>& items, Move move);
  void refresh_marks();
  /// Renews the legend, the minimap and all else that depends on both the marks and the scene.
  void refresh_legend();
  void arrange_margins();
  void paint_trail(QPainter& painter) const;

  // In graph_view_input.cpp.
  const PlacedItem* item_at(QPointF point) const;
  /// The item that the keys act on: the one last picked here, or else the one that stands for the selection.
  const PlacedItem* current_item() const;
  void pick(const PlacedItem* item);
  const Annex* tag_at(QPointF point) const;
  std::string tooltip_at(QPointF point) const;

  OpenModel& model_;
  const Results& results_;
  SharedSelection& selection_;
  const Appearance& appearance_;
  LayoutThread& layouts_;
  Subject subject_;
  LegendBar* legend_;
  Minimap* minimap_;

  /// The newest tree. The scene has an older one until its layout arrives.
  std::shared_ptr<const BoxTree> tree_;
  /// Absent until the first tree of a model decides it, by `requested_scopes_` where there are any.
  std::optional<OpenBoxes> open_;
  std::optional<std::vector<std::string>> requested_scopes_;
  /// Opened only to show the selection, and closed again for the next one.
  OpenBoxes revealed_;
  /// Whether the view went to the selection, and so goes there again in another stage.
  bool is_at_selection_ = false;
  std::shared_ptr<LayoutThread::Done> pending_;
  Move next_move_ = Move::Fit;
  /// The box that was toggled, whose corner holds still.
  std::optional<ItemKey> anchor_;
  std::optional<ItemKey> picked_;
  bool shows_cursor_ = false;

  std::shared_ptr<const Scene> scene_;
  CardFonts fonts_;
  Marks marks_;
  Slowest slowest_;
  const PlacedItem* hovered_ = nullptr;
};

}  // namespace spanlight::ui
