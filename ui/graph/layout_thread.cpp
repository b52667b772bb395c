#include "ui/graph/layout_thread.h"

#include "ui/graph/card_painter.h"

namespace spanlight::ui {

LayoutThread::LayoutThread() {
  pool_.setMaxThreadCount(1);
  pool_.setExpiryTimeout(-1);
}

void LayoutThread::arrange(std::shared_ptr<const BoxTree> tree, OpenBoxes open, SpanNaming naming,
                           std::weak_ptr<Done> done) {
  pool_.start([this, boxes = std::move(tree), opened = std::move(open), naming, receiver = std::move(done)] {
    if (receiver.expired()) return;
    const CardFonts fonts;
    const auto measure = [&](ItemId id) { return measure_card(fonts, *boxes, id, naming); };
    auto scene = std::make_shared<Scene>(ui::arrange(boxes, opened, measure, engine_));
    const auto deliver = [scene, receiver] {
      if (const auto callback = receiver.lock()) (*callback)(std::move(*scene));
    };
    QMetaObject::invokeMethod(this, deliver, Qt::QueuedConnection);
  });
}

}  // namespace spanlight::ui
