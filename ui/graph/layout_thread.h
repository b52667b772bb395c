// The one thread on which graphs are laid out.
#pragma once

#include <QObject>
#include <QThreadPool>
#include <functional>

#include "ui/logic/graph/scene.h"

namespace spanlight::ui {

class LayoutThread final : public QObject {
 public:
  using Done = std::function<void(Scene)>;

  LayoutThread();
  ~LayoutThread() override;

  /// Calls `done` on this object's thread, unless its owner has let go of it by then. So a view drops a
  /// request, begun or not, by replacing its `done`.
  void arrange(std::shared_ptr<const BoxTree> tree, OpenBoxes open, SpanNaming naming,
               std::weak_ptr<Done> done);
  /// For other work that lays out. `then` follows on this object's thread.
  void run(std::function<void()> work, std::function<void()> then);

 private:
  /// What the thread keeps from job to job.
  struct Memory;

  std::unique_ptr<Memory> memory_;
  /// Declared last, since its destructor waits for the job that uses the memory.
  QThreadPool pool_;
};

}  // namespace spanlight::ui
