#include "ui/window/host_menu.h"

#include <QPushButton>
#include <QSettings>
#include <QToolButton>
#include <algorithm>

#include "core/support/error.h"
#include "ui/dialogs/dialogs.h"
#include "ui/style/theme.h"
#include "ui/widgets/widgets.h"

namespace spanlight::ui {
namespace {

constexpr size_t kRecentMachines = 8;
constexpr int kWidestMachineName = 130;
constexpr int kWidestLauncher = 320;

/// The last that was used comes first.
std::vector<WorkerMachine> recent_machines() {
  std::vector<WorkerMachine> machines;
  for (const QVariant& entry : QSettings().value("machines").toList()) {
    const QStringList fields = entry.toStringList();
    try {
      machines.push_back(
          {parse_host(fields.value(0).toStdString()), parse_launcher(fields.value(1).toStdString())});
    } catch (const Error&) {
      // The file of settings was edited.
      continue;
    }
  }
  return machines;
}

void remember_machine(const WorkerMachine& machine) {
  std::vector<WorkerMachine> machines = recent_machines();
  if (machine.is_local() || (!machines.empty() && machines.front() == machine)) return;
  std::erase(machines, machine);
  machines.insert(machines.begin(), machine);
  machines.resize(std::min(machines.size(), kRecentMachines));
  QVariantList entries;
  for (const WorkerMachine& one : machines)
    entries << QVariant(QStringList{to_qt(one.host), to_qt(one.launcher)});
  QSettings().setValue("machines", entries);
}

QString without_mnemonic(QString text) { return text.replace('&', "&&"); }

}  // namespace

HostMenu::HostMenu(OpenModel& model, Jobs& jobs, Feedback& feedback, QWidget* window)
    : QMenu("&Host", window), model_(model), jobs_(jobs), feedback_(feedback) {
  setObjectName("hosts");
  connect(this, &QMenu::aboutToShow, this, &HostMenu::fill);
  connect(&model, &OpenModel::changed, this, [this] { remember_machine(machine_of(model_.options())); });
}

QToolButton* HostMenu::make_tool_button() {
  auto* button = new QToolButton;
  button->setMenu(this);
  button->setPopupMode(QToolButton::InstantPopup);
  button->setStyleSheet("QToolButton::menu-indicator { image: none; }");
  button->setIcon(ui::icon("host"));
  connect(&jobs_, &Jobs::machine_changed, button, [this, button] {
    button->setToolButtonStyle(jobs_.machine().is_local() ? Qt::ToolButtonIconOnly
                                                          : Qt::ToolButtonTextBesideIcon);
  });
  name_machine_on(button);
  return button;
}

QPushButton* HostMenu::make_push_button() {
  auto* button = new QPushButton;
  button->setMenu(this);
  button->setStyleSheet(
      "QPushButton { padding-right: 28px; } QPushButton::menu-indicator { image: url(:/icons/down.svg); "
      "width: 13px; height: 13px; subcontrol-position: right center; right: 8px; }");
  name_machine_on(button);
  return button;
}

void HostMenu::name_machine_on(QAbstractButton* button) {
  const auto refresh = [this, button] {
    const WorkerMachine& machine = jobs_.machine();
    const QString name = machine.is_local() ? "This machine" : to_qt(machine.name());
    button->setText(
        without_mnemonic(button->fontMetrics().elidedText(name, Qt::ElideRight, kWidestMachineName)));
    button->setToolTip(plain_tooltip(to_qt(cat("Runs on ", machine.name(), ". Click to choose a host."))));
  };
  connect(&jobs_, &Jobs::machine_changed, button, refresh);
  refresh();
}

void HostMenu::fill() {
  clear();
  std::vector<WorkerMachine> machines = recent_machines();
  machines.insert(machines.begin(), WorkerMachine{});
  if (std::ranges::count(machines, jobs_.machine()) == 0) machines.push_back(jobs_.machine());
  for (const WorkerMachine& machine : machines) add_machine(machine);
  addAction("&Another Host…", this, [this] {
    ask_for_machine(parentWidget(), last_typed_.is_local() ? jobs_.machine() : last_typed_,
                    [this](const WorkerMachine& machine) { choose(last_typed_ = machine); });
  })->setObjectName("host.another");
  addSeparator();
  addActions(last_actions_);
  QAction* disconnect = addAction("&Disconnect", &jobs_, &Jobs::stop);
  disconnect->setObjectName("host.disconnect");
  disconnect->setEnabled(!jobs_.machine().is_local() && jobs_.has_worker());
}

void HostMenu::add_machine(const WorkerMachine& machine) {
  const QString host = machine.host.empty() ? "This Machine" : to_qt(machine.host);
  const QString launcher = fontMetrics().elidedText(to_qt(machine.launcher), Qt::ElideRight, kWidestLauncher);
  QAction* action = addAction(without_mnemonic(launcher.isEmpty() ? host : host + " · " + launcher), this,
                              [this, machine] { choose(machine); });
  action->setCheckable(true);
  action->setChecked(machine == jobs_.machine());
}

void HostMenu::choose(const WorkerMachine& machine) {
  if (model_.info()) {
    if (machine != jobs_.machine()) model_.open(on_machine(model_.wanted_options(), machine));
    return;
  }
  jobs_.stop();
  jobs_.move_to(machine);
  feedback_.dismiss_failure();
  if (!machine.is_local()) try_connection();
}

/// Without a model to open there, this is how the user learns whether the machine works.
void HostMenu::try_connection() {
  const std::string name = jobs_.machine().name();
  const auto announce = [this, name](const DeviceList& list) {
    std::vector<std::string> available;
    for (const DeviceStatus& device : list.devices) {
      if (device.available) available.push_back(device.name);
    }
    remember_machine(jobs_.machine());
    feedback_.report_success(to_qt(cat("Connected to ", name, ", which has ", join(available, ", "))));
  };
  jobs_.ask(DevicesRequest{}, {"Connecting to " + name, "connect to " + name}, this, announce);
}

}  // namespace spanlight::ui
