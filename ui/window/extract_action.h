// The command that writes the selection as a folder that runs in PyTorch.
#pragma once

#include <QAction>

namespace spanlight::ui {

struct Document;
class Notices;
class WorkspaceKeeper;

/// Its id is `file.extract`. It asks for the folder, enables itself, and posts the result among the notices.
QAction* make_extract_action(Document& document, Notices& notices, WorkspaceKeeper& keeper, QWidget* window);

}  // namespace spanlight::ui
