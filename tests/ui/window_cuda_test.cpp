// The window with the stand-in for NVIDIA's driver in its worker.
#include "tests/codegen/cuda/stand_in/location.h"
#include "tests/ui/window_driver.h"

namespace spanlight::ui {
namespace {

class WindowOnCuda : public Window {
 protected:
  WindowOnCuda() { qputenv("LD_LIBRARY_PATH", test::stand_in_folder().c_str()); }
  void TearDown() override {
    qunsetenv("STAND_IN_FAULTS_IN");
    library_path_.isNull() ? qunsetenv("LD_LIBRARY_PATH") : qputenv("LD_LIBRARY_PATH", library_path_);
  }

  void run() {
    press("Ctrl+R");
    settle();
  }

 private:
  QByteArray library_path_ = qgetenv("LD_LIBRARY_PATH");
};

TEST_F(WindowOnCuda, AFatalErrorCostsTheWorkerAndTheNextRunGetsANewOne) {
  qputenv("STAND_IN_FAULTS_IN", "cuLaunchKernel");
  start("summed.pt2");
  qunsetenv("STAND_IN_FAULTS_IN");
  const qint64 first = worker_process();
  add_rule("*=cuda:7");
  run();
  EXPECT_TRUE(has(text_of("reason"), "There is no cuda:7"));
  ASSERT_EQ(worker_process(), first) << "An ordinary failure keeps the worker";

  add_rule("*=cuda:0");
  run();
  EXPECT_TRUE(has(text_of("reason"), "CUDA_ERROR_ILLEGAL_ADDRESS"));
  EXPECT_NE(worker_process(), first);
  EXPECT_EQ(document().results.last_run(), nullptr);

  run();
  EXPECT_EQ(text_of("reason"), "");
  EXPECT_NE(document().results.last_run(), nullptr);
}

}  // namespace
}  // namespace spanlight::ui
