#include "ui/panels/profile_export.h"

#include <QWidget>
#include <array>

#include "core/protocol/profile_files.h"
#include "core/support/atomic_file.h"
#include "core/support/error.h"
#include "ui/dialogs/dialogs.h"
#include "ui/logic/wording.h"
#include "ui/state/appearance.h"
#include "ui/state/feedback.h"
#include "ui/state/results.h"
#include "ui/style/theme.h"
#include "ui/widgets/panel_parts.h"
#include "ui/widgets/widgets.h"

namespace spanlight::ui {
namespace {

struct Format {
  const char* action_id;
  const char* name;
  const char* ending;
  const char* filter;
  std::string (*write)(const Origins&, const RunReport&, SpanNaming, const ModelOptions&);
};

template <auto Write>
std::string without_options(const Origins& origins, const RunReport& report, SpanNaming naming,
                            const ModelOptions& /*options*/) {
  return Write(origins, report, naming);
}

constexpr auto kFormats = std::to_array<Format>(
    {{"profile.export_csv", "CSV", ".profile.csv", "CSV (*.csv)", without_options<profile_csv>},
     {"profile.export_json", "JSON", ".profile.json", "JSON (*.json)", profile_json},
     {"profile.export_trace", "a Perfetto Trace", ".trace.json", "Trace (*.json)",
      without_options<profile_trace>}});

void export_profile(const OpenModel& model, const Results& results, SpanNaming naming, Feedback& feedback,
                    const Format& format, const std::string& path) {
  if (results.timings() == nullptr) return;
  try {
    model.require_not_in_use({"the profile", path});
    write_file(path, format.write(model.info()->origins, results.timings()->report, naming,
                                  results.timings_options()));
    feedback.report_success(to_qt("Exported " + base_name(path)));
  } catch (const Error& error) {
    feedback.report_failure("Could not export the profile", error.what());
  }
}

}  // namespace

QList<QAction*> profile_export_actions(QWidget& panel, const OpenModel& model, const Results& results,
                                       const Appearance& appearance, Feedback& feedback) {
  QList<QAction*> actions;
  for (const Format& format : kFormats) {
    const auto write = [&](const QString& path) {
      export_profile(model, results, appearance.naming(), feedback, format, path.toStdString());
    };
    const auto ask = [&, write] {
      ask_for_file(panel.window(),
                   {"Export the Profile", suggested_path(model, format.ending), format.filter, true}, write);
    };
    actions << make_action(format.action_id, QString("Export the Profile as %1…").arg(format.name), {},
                           &panel, ask);
  }
  return actions;
}

}  // namespace spanlight::ui
