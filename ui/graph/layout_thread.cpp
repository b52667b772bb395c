#include "ui/graph/layout_thread.h"

#include "ui/graph/card_painter.h"

namespace spanlight::ui {

struct LayoutThread::Memory {
  LayeredEngine engine;
  /// Those of the job that is running, since fonts must end on the thread that used them.
  const CardFonts* fonts = nullptr;
  /// The last tree, and its measures.
  std::weak_ptr<const BoxTree> tree;
  SpanNaming naming;
  std::optional<Measures> measures;
};

LayoutThread::~LayoutThread() = default;

LayoutThread::LayoutThread() : memory_(std::make_unique<Memory>()) {
  pool_.setMaxThreadCount(1);
  pool_.setExpiryTimeout(-1);
}

void LayoutThread::arrange(std::shared_ptr<const BoxTree> tree, OpenBoxes open, SpanNaming naming,
                           std::weak_ptr<Done> done) {
  pool_.start([this, boxes = std::move(tree), opened = std::move(open), naming, receiver = std::move(done)] {
    if (receiver.expired()) return;
    const CardFonts fonts;
    Memory& memory = *memory_;
    if (memory.tree.lock() != boxes || memory.naming.by_op != naming.by_op ||
        memory.naming.parser_friendly != naming.parser_friendly) {
      memory.measures.emplace(*boxes, naming, [&memory](Font font, const std::string& text) {
        return memory.fonts->width(font, text);
      });
    }
    memory.fonts = &fonts;
    memory.tree = boxes;
    memory.naming = naming;
    auto scene = std::make_shared<Scene>(ui::arrange(boxes, opened, *memory.measures, memory.engine));
    const auto deliver = [scene, receiver] {
      if (const auto callback = receiver.lock()) (*callback)(std::move(*scene));
    };
    QMetaObject::invokeMethod(this, deliver, Qt::QueuedConnection);
  });
}

void LayoutThread::run(std::function<void()> work, std::function<void()> then) {
  pool_.start([this, first = std::move(work), second = std::move(then)] {
    first();
    QMetaObject::invokeMethod(this, second, Qt::QueuedConnection);
  });
}

}  // namespace spanlight::ui
