#include "ui/panels/copy_name.h"

#include <QClipboard>
#include <QGuiApplication>

#include "core/support/text.h"
#include "ui/logic/rules.h"
#include "ui/state/feedback.h"
#include "ui/state/shared_selection.h"
#include "ui/style/theme.h"
#include "ui/widgets/widgets.h"

namespace spanlight::ui {

QAction* make_copy_name_action(const OpenModel& model, const SharedSelection& selection, Feedback& feedback,
                               QObject* parent) {
  QAction* action = make_action("edit.copy_name", "&Copy Layer Name", {"Ctrl+Shift+C"}, parent, [&] {
    std::vector<std::string> paths =
        globs_of(model.info()->origins, selection.current(), model.stage().get());
    std::erase(paths, "");
    if (paths.empty()) return feedback.report_success("The model itself has no path to copy");
    QGuiApplication::clipboard()->setText(to_qt(join(paths, "\n")));
    feedback.report_success(to_qt("Copied " + (paths.size() == 1 ? paths[0] : cat(paths.size(), " names"))));
  });
  const auto refresh = [action, &selection] {
    action->setEnabled(!selection.current().empty() && selection.current() != Selection::of(kRootScope));
  };
  refresh();
  QObject::connect(&selection, &SharedSelection::changed, action, refresh);
  QObject::connect(&model, &OpenModel::changed, action, refresh);
  return action;
}

}  // namespace spanlight::ui
