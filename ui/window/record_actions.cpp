#include "ui/window/record_actions.h"

#include <QFileInfo>
#include <QWidget>
#include <memory>

#include "core/options/table.h"
#include "core/support/atomic_file.h"
#include "core/support/error.h"
#include "core/support/quantities.h"
#include "ui/dialogs/dialogs.h"
#include "ui/dialogs/record_dialog.h"
#include "ui/logic/wording.h"
#include "ui/state/document.h"
#include "ui/style/theme.h"
#include "ui/widgets/panel_parts.h"
#include "ui/widgets/widgets.h"
#include "ui/window/notices.h"

namespace spanlight::ui {
namespace {

constexpr const char* kRecordedTopic = "recorded";

QString unused_record_path(const OpenModel& model) {
  QString path = suggested_path(model, ".pytorch.json");
  for (int copy = 2; QFileInfo::exists(path); ++copy)
    path = suggested_path(model, QString(".pytorch-%1.json").arg(copy));
  return path;
}

/// Throws where the record is another model's.
void show_record(TorchRecord record, Document& document, Notices& notices) {
  const TorchTimes times(*document.model.info(), record);
  times.require_same_model();
  std::vector<std::string> sentences{cat(record_title(record), ": ", time_text(record.median_ms), '.'),
                                     record_accounts(record)};
  for (const std::string& mismatch : times.mismatches) sentences.push_back(mismatch + '.');
  sentences.insert(sentences.end(), record.notes.begin(), record.notes.end());
  document.results.set_torch_record(std::move(record));
  document.appearance.set_colour_by(ColourBy::TorchTime);
  std::vector<Offer> offers;
  if (document.results.timings() == nullptr)
    offers.push_back({"Profile to Compare", [&document] { document.results.run(true); }});
  notices.post(kRecordedTopic, to_qt(join(sentences, " ")), offers);
}

void start_recording(const RecordRequest& request, Document& document, Notices& notices) {
  const auto attempt = [&document](const char* action, const std::function<void()>& act) {
    try {
      act();
    } catch (const Error& error) {
      document.feedback.report_failure(action, error.what());
    }
  };
  const auto take = [&document, &notices, attempt, path = request.output](const TorchRecord& record) {
    attempt("Could not save the record", [&] { write_file(path, record_file_text(record)); });
    attempt("Could not show the record", [&] { show_record(record, document, notices); });
  };
  attempt("Could not record the model in PyTorch", [&] {
    document.model.require_not_in_use({"the record", request.output});
    document.model.ask(request, {"Recording", "record the model in PyTorch", true}, &notices, take);
  });
}

}  // namespace

void open_record(const std::string& path, Document& document, Notices& notices) {
  try {
    show_record(read_record(path), document, notices);
  } catch (const Error& error) {
    document.feedback.report_failure(to_qt("Could not open " + base_name(path)), error.what());
  }
}

QList<QAction*> make_record_actions(Document& document, Notices& notices, QWidget* window) {
  // The dialog starts with the last answers.
  const auto last = std::make_shared<RecordRequest>();
  QAction* record = make_action("run.record", "Re&cord in PyTorch…", {}, window, [&, window, last] {
    const VirtualDevice device = last->model.device;
    if (last->model.path != document.model.options().path) last->spec.clear();
    last->model = with_options_of(Affects::Lowering, document.model.options(), {.device = device});
    last->threads = document.model.threads();
    last->seconds = document.results.seconds();
    last->output = unused_record_path(document.model).toStdString();
    ask_for_recording(window, *last, [&, last](const RecordRequest& request) {
      *last = request;
      if (document.results.can_run()) start_recording(request, document, notices);
    });
  });
  record->setToolTip("Time each layer in your own PyTorch, to set beside Spanlight's times");
  QAction* open = make_action("run.open_record", "Open a PyTorch Recor&d…", {}, window, [&, window] {
    ask_for_file(window,
                 {"Open a Record of PyTorch's Time", QFileInfo(suggested_path(document.model, {})).path(),
                  "Records (*.json);;All files (*)"},
                 [&](const QString& path) { open_record(path.toStdString(), document, notices); });
  });
  QAction* close = make_action("run.close_record", "Close the PyTorch Record", {}, window,
                               [&document] { document.results.set_torch_record(std::nullopt); });
  const auto refresh = [&document, &notices, record, open, close] {
    record->setEnabled(document.results.can_run());
    open->setEnabled(document.model.info() != nullptr);
    close->setEnabled(document.results.torch_times() != nullptr);
    if (!close->isEnabled()) notices.withdraw(kRecordedTopic);
  };
  refresh();
  QObject::connect(&document.model, &OpenModel::changed, &notices, refresh);
  QObject::connect(&document.results, &Results::can_run_changed, &notices, refresh);
  QObject::connect(&document.results, &Results::torch_times_changed, &notices, refresh);
  // Compare then has the accounts.
  QObject::connect(&document.results, &Results::first_profile_made, &notices,
                   [&notices] { notices.withdraw(kRecordedTopic); });
  return {record, open, close};
}

}  // namespace spanlight::ui
