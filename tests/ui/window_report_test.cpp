// Notes and the report in the real window. tests/report clicks the page itself.
#include <QtTest/qtestkeyboard.h>

#include <QAction>
#include <QPlainTextEdit>
#include <filesystem>

#include "tests/support/scratch_folder.h"
#include "tests/ui/window_driver.h"

namespace spanlight::ui {
namespace {

TEST_F(Window, NotesFollowTheSelectionAndAWorkspaceKeepsThem) {
  const test::ScratchFolder folder;
  start("net.pt2");
  auto& note = part<QPlainTextEdit>("note");
  QTest::keyClicks(&note, "For review");
  click_layer("blocks/2");
  EXPECT_EQ(note.toPlainText().toStdString(), "");
  press("Ctrl+M");
  EXPECT_EQ(window->focusWidget(), &note);
  QTest::keyClicks(&note, "<b>Too slow");
  settle();
  EXPECT_TRUE(window->windowTitle().startsWith('*'));
  EXPECT_TRUE(has(row("blocks/2").data(Qt::ToolTipRole).toString().toStdString(), "&lt;b&gt;Too slow"));
  click_layer("stem");
  QTest::keyClicks(&note, "x");
  QTest::keyClick(&note, Qt::Key_Backspace);
  press("F5");
  settle();
  press("Ctrl+S");
  choose_file(QString::fromStdString(folder.path("study.spanlight")));
  EXPECT_FALSE(window->windowTitle().startsWith('*'));
  const LayerNotes written{{"", "For review"}, {"blocks.2", "<b>Too slow"}};
  EXPECT_EQ(read_workspace(folder.path("study.spanlight")).notes, written);

  drop("summed.pt2");
  EXPECT_TRUE(document().notes.all().empty());
  drop(folder.path("study.spanlight"));
  click_layer("blocks/2");
  EXPECT_EQ(note.toPlainText().toStdString(), "<b>Too slow");
  EXPECT_FALSE(window->windowTitle().startsWith('*'));
}

TEST_F(Window, ExportsAReportWithItsNotesAndWithoutWhatIsOutdated) {
  const test::ScratchFolder folder;
  const auto export_to = [&](const std::string& name) {
    part<QAction>("file.export_report").trigger();
    choose_file(QString::fromStdString(folder.path(name)));
    wait_until([&] { return std::filesystem::exists(folder.path(name)); });
    return folder.read(name);
  };
  std::string news;
  start("net.pt2");
  QObject::connect(&document().feedback, &Feedback::succeeded, window.get(),
                   [&](const QString& text) { news = text.toStdString(); });
  QTest::keyClicks(&part<QPlainTextEdit>("note"), "For review");
  press("Ctrl+Shift+R");
  settle();
  const std::string page = export_to("timed.html");
  EXPECT_TRUE(has(page, "\"For review\"") && has(page, "\"Kernels\""));
  EXPECT_FALSE(has(page, std::filesystem::path(path_of("net.pt2")).parent_path().string()));

  add_rule("bfloat16");
  EXPECT_FALSE(has(export_to("later.html"), "\"Kernels\""));
  wait_until([&] { return news == "Saved later.html, without the outdated profile"; });
  document().feedback.disconnect(window.get());
}

}  // namespace
}  // namespace spanlight::ui
