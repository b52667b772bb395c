#include "ui/window/run_window.h"

#include <QApplication>
#include <clocale>

#include "ui/window/main_window.h"

namespace spanlight {

int run_window(int argc, char** argv, const WindowOptions& options) {
  QApplication application(argc, argv);
  // Qt adopts the user's locale, in which Graphviz would misread its own numbers.
  std::setlocale(LC_NUMERIC, "C");
  QApplication::setOrganizationName("spanlight");
  QApplication::setApplicationName("spanlight");
  ui::MainWindow window(options);
  window.show();
  return QApplication::exec();
}

}  // namespace spanlight
