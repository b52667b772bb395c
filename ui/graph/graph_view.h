// The graph of one stage: nested boxes that open in place, tied to the selection.
#pragma once

#include <memory>
#include <optional>

#include "ui/graph/canvas.h"
#include "ui/graph/card_painter.h"
#include "ui/graph/layout_thread.h"
#include "ui/state/document.h"

namespace spanlight::ui {

class GraphView final : public Canvas {
 public:
  enum class Subject : uint8_t { CurrentStage, SourceStage };

  GraphView(Document& document, LayoutThread& layouts, Subject subject);

  void open_all();
  /// Goes back to the boxes that were open at first.
  void reset_boxes();

  /// What is drawn. Null before the first layout.
  const Scene* scene() const { return scene_ ? &*scene_ : nullptr; }
  const Marks& marks() const { return marks_; }
  bool is_laying_out() const { return pending_ != nullptr; }

 protected:
  void clicked(QPointF point) override;
  void paintEvent(QPaintEvent* event) override;
  void showEvent(QShowEvent* event) override;
  void mouseMoveEvent(QMouseEvent* event) override;
  void mouseDoubleClickEvent(QMouseEvent* event) override;
  void keyPressEvent(QKeyEvent* event) override;
  void mousePressEvent(QMouseEvent* event) override;
  bool viewportEvent(QEvent* event) override;

 private:
  /// What the view does when the next layout arrives, the strongest last.
  enum class Move : uint8_t { HoldStill, Fit, Reveal };

  void start_over(bool same_file);
  /// A hidden view does no work until it is shown.
  void catch_up();
  void follow_selection(const QObject* picker);
  void toggle(const PlacedItem& box);
  void lay_out();
  void adopt(Scene scene);
  void reveal_selection();
  void refresh_marks();
  const PlacedItem* item_at(QPointF point) const;
  QString tooltip_of(const PlacedItem& placed) const;
  void paint_trail(QPainter& painter) const;

  Document& document_;
  LayoutThread& layouts_;
  Subject subject_;

  /// The newest tree. The scene has an older one until its layout arrives.
  std::shared_ptr<const BoxTree> tree_;
  /// Absent until the first tree of a model decides it.
  std::optional<OpenBoxes> open_;
  /// Opened only to show the selection, and closed again for the next one.
  OpenBoxes revealed_;
  /// Whether the view went to the selection, and so goes there again in another stage.
  bool is_at_selection_ = false;
  std::shared_ptr<LayoutThread::Done> pending_;
  Move next_move_ = Move::Fit;
  /// The box that was toggled, whose corner holds still.
  std::optional<ItemKey> anchor_;

  std::optional<Scene> scene_;
  Marks marks_;
  Slowest slowest_;
  const PlacedItem* hovered_ = nullptr;
};

}  // namespace spanlight::ui
