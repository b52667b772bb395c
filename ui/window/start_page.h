// What the window shows until a model is open.
#pragma once

#include <QWidget>
#include <array>

namespace spanlight::ui {

class HostMenu;
class WorkspaceKeeper;

struct Example {
  const char* name;
  const char* title;
  const char* description;
};

inline constexpr std::array<Example, 2> kExamples{{
    {"resnet18", "ResNet-18", "Convolutions and residual blocks"},
    {"small_bert", "Small BERT", "Attention and layer norms"},
}};

class StartPage final : public QWidget {
 public:
  /// `open` and `import` are the File menu's actions.
  StartPage(WorkspaceKeeper& keeper, QAction* open, QAction* import, HostMenu& hosts);
};

}  // namespace spanlight::ui
