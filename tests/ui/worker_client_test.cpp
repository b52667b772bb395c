// The window's line to the worker, where a message or a file goes wrong.
#include "ui/worker/worker_client.h"

#include <QtCore/qtestsupport_core.h>
#include <gmock/gmock.h>

#include "tests/support/paths.h"
#include "tests/support/scratch_folder.h"

namespace spanlight::ui {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;

class WorkerLine : public testing::Test {
 protected:
  /// The real worker behind a relay, which edits each request and each reply by a Python expression of
  /// `line`.
  std::string edited_worker(const std::string& request, const std::string& reply) const {
    const std::string script = folder.write("relay.py", cat(R"(
import socket, subprocess, sys, threading
window = socket.socket(fileno=int(sys.argv[3]))
ours, theirs = socket.socketpair()
subprocess.Popen([sys.argv[1], "--serve", str(theirs.fileno())], pass_fds=[theirs.fileno()])
def relay(source, sink, edit):
    for line in source.makefile():
        sink.sendall(edit(line).encode())
threading.Thread(target=relay, args=(window, ours, lambda line: )",
                                                            request, R"()).start()
relay(ours, window, lambda line: )",
                                                            reply, ")\n"));
    const std::string path = folder.write("worker", cat("#!/bin/sh\nexec '", test::python_path(), "' ",
                                                        script, " '", real_worker, "' \"$@\"\n"));
    fs::permissions(path, fs::perms::owner_all);
    return path;
  }

  /// Asks for each stage at once. An outcome is the stage's name or the message of a Failure.
  std::vector<std::string> outcomes_of(WorkerClient& client, const std::vector<std::string>& stages) const {
    std::vector<std::string> outcomes(stages.size(), "(no answer)");
    for (size_t index = 0; index < stages.size(); ++index) {
      client.send(StageRequest{{.path = model}, stages[index]},
                  [&, index](const WorkerClient::Answer& answer) {
                    if (const auto* failure = std::get_if<Failure>(&answer))
                      outcomes[index] = failure->message;
                    if (const auto* stage = std::get_if<StageGraph>(&answer)) outcomes[index] = stage->name;
                  });
    }
    wait_for(client);
    return outcomes;
  }

  static void wait_for(WorkerClient& client) {
    EXPECT_TRUE(QTest::qWaitFor([&] { return !client.is_busy(); }, 120'000));
    client.forget();
  }

  test::ScratchFolder folder;
  const std::string real_worker = test::bin_dir() + "/spanlight-worker";
  const std::string model = folder.copy(test::fixture_dir("window_models") + "/net.pt2", "model.pt2");
};

TEST_F(WorkerLine, ARequestThatCannotBeDecodedFailsUnderItsOwnNumber) {
  WorkerClient client(edited_worker(R"(line.replace('"fuse"', '7'))", "line"));
  EXPECT_THAT(outcomes_of(client, {"imported", "fuse", "final"}),
              ElementsAre("imported", HasSubstr("malformed"), "final"));
}

TEST_F(WorkerLine, AMessageWithoutAUsableNumberFailsWhatWaitsAndCostsOnlyTheWorker) {
  const auto expect_failure = [this](const char* request, const char* reply, const char* reason) {
    WorkerClient client(edited_worker(request, reply));
    EXPECT_THAT(outcomes_of(client, {"imported", "fuse", "final"}),
                ElementsAre(testing::_, HasSubstr(reason), HasSubstr(reason)));
    EXPECT_THAT(outcomes_of(client, {"final"}), ElementsAre("final"));
  };
  expect_failure(R"('no JSON\n' if '"fuse"' in line else line)", "line", "malformed");
  expect_failure("line", R"(line.replace('{"number":2,', '{"number":1,'))", "belongs to no request");
  expect_failure("line", R"(line.replace('{"number":2,', '{"number":2;'))", "could not be read");
  expect_failure("line", R"(line.replace('{"number":2,"stage"', '{"number":2,"news"'))", "could not be read");
}

TEST_F(WorkerLine, AModelThatIsCutShortDuringARequestIsSaidToHaveChanged) {
  WorkerClient client(real_worker);
  std::string reason;
  // So many runs outlast any delay before the cut, and the first after it touches a lost page.
  client.send(RunRequest{.model = {.path = model, .optimization = 0}, .repeat = 1'000'000},
              [&](const WorkerClient::Answer& answer) {
                const auto* progress = std::get_if<Progress>(&answer);
                if (progress != nullptr && progress->activity == "Running") fs::resize_file(model, 0);
                if (const auto* failure = std::get_if<Failure>(&answer)) reason = failure->message;
              });
  wait_for(client);
  EXPECT_THAT(reason, testing::StartsWith(cat("'", model, "' changed while")));
}

}  // namespace
}  // namespace spanlight::ui
