#include "ui/window/start_page.h"

#include <QAction>
#include <QFileInfo>
#include <QGridLayout>
#include <QPushButton>

#include "ui/style/theme.h"
#include "ui/widgets/widgets.h"
#include "ui/window/host_menu.h"
#include "ui/window/workspace_keeper.h"

namespace spanlight::ui {
namespace {

constexpr int kPageWidth = 620;
constexpr int kLogoSize = 56;
constexpr qsizetype kMostRecentFiles = 5;

QLabel* heading(const QString& text) {
  QLabel* label = plain_label(text, "quiet");
  label->setFont(text_font(11, QFont::Medium));
  label->setContentsMargins(1, 18, 0, 0);
  return label;
}

QPushButton* tile(const QString& title, const QString& description) {
  auto* button = new QPushButton;
  button->setProperty("tile", true);
  button->setAccessibleName(title);
  button->setCursor(Qt::PointingHandCursor);
  button->setFocusPolicy(Qt::TabFocus);
  button->setFixedHeight(68);
  QLabel* name = plain_label(title);
  name->setFont(text_font(15, QFont::Medium));
  auto* layout = new QVBoxLayout(button);
  layout->setContentsMargins(16, 12, 16, 12);
  layout->setSpacing(2);
  layout->addWidget(name);
  layout->addWidget(plain_label(description, "quiet"));
  return button;
}

QLayout* masthead() {
  auto* logo = new QLabel;
  logo->setPixmap(icon("spanlight").pixmap(kLogoSize));
  QLabel* name = plain_label("Spanlight");
  name->setFont(text_font(28, QFont::Medium));
  auto* layout = new QGridLayout;
  layout->setHorizontalSpacing(16);
  layout->setVerticalSpacing(0);
  layout->setContentsMargins(0, 0, 0, 18);
  layout->addWidget(logo, 0, 0, 2, 1);
  layout->addWidget(name, 0, 1);
  layout->addWidget(
      plain_label("Follow each layer of a PyTorch model through a compiler, down to its time.", "quiet"), 1,
      1);
  layout->setColumnStretch(1, 1);
  return layout;
}

QLayout* recent_file(WorkspaceKeeper& keeper, const QString& path) {
  const QFileInfo file(path);
  auto* button = new QPushButton(file.fileName().replace('&', "&&"));
  button->setFlat(true);
  button->setCursor(Qt::PointingHandCursor);
  QObject::connect(button, &QPushButton::clicked, &keeper, [&keeper, path] { keeper.open(path); });
  QLabel* folder = plain_label({}, "quiet");
  folder->setText(folder->fontMetrics().elidedText(file.path(), Qt::ElideLeft, kPageWidth / 2));
  auto* layout = new QHBoxLayout;
  layout->addWidget(button);
  layout->addWidget(folder, 1);
  return layout;
}

}  // namespace

StartPage::StartPage(WorkspaceKeeper& keeper, QAction* open, QAction* import, HostMenu& hosts) {
  const QStringList recent_files = WorkspaceKeeper::recent_files();
  auto* page = new QWidget;
  page->setFixedWidth(kPageWidth);
  auto* grid = new QGridLayout(page);
  grid->setSpacing(10);
  grid->addLayout(masthead(), 0, 0, 1, 2);
  QPushButton* open_tile = tile("Open a file…", "A model, weights or a workspace; or drop it");
  QPushButton* import_tile = tile("Import…", "Your code, torchvision, timm, Hugging Face");
  connect(open_tile, &QPushButton::clicked, open, &QAction::trigger);
  connect(import_tile, &QPushButton::clicked, import, &QAction::trigger);
  grid->addWidget(open_tile, 1, 0);
  grid->addWidget(import_tile, 1, 1);

  grid->addWidget(heading("EXAMPLES, WITH RANDOM WEIGHTS"), 2, 0, 1, 2);
  int column = 0;
  for (const Example& example : kExamples) {
    QPushButton* button = tile(example.title, example.description);
    button->setObjectName(example.name);
    connect(button, &QPushButton::clicked, this, [&keeper, example] { keeper.open_example(example.name); });
    grid->setColumnStretch(column, 1);
    grid->addWidget(button, 3, column++);
  }

  grid->addWidget(heading("RUN ON"), 4, 0, 1, 2);
  auto* machine = new QHBoxLayout;
  machine->addWidget(hosts.make_push_button());
  machine->addWidget(plain_label("Choose a host to compile and run there, over ssh", "quiet"), 1);
  grid->addLayout(machine, 5, 0, 1, 2);

  if (!recent_files.isEmpty()) grid->addWidget(heading("RECENT"), 6, 0, 1, 2);
  auto* recent = new QVBoxLayout;
  recent->setSpacing(0);
  for (const QString& path : recent_files.mid(0, kMostRecentFiles))
    recent->addLayout(recent_file(keeper, path));
  grid->addLayout(recent, 7, 0, 1, 2);

  auto* layout = new QVBoxLayout(this);
  layout->addStretch(2);
  layout->addWidget(page, 0, Qt::AlignHCenter);
  layout->addStretch(3);
  setFocusPolicy(Qt::StrongFocus);
}

}  // namespace spanlight::ui
