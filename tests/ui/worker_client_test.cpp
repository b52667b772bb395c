// The window's line to the worker: through a transport in memory, and to a real worker where things go wrong.
#include "ui/worker/worker_client.h"

#include <QtCore/qtestsupport_core.h>
#include <gmock/gmock.h>

#include "tests/support/paths.h"
#include "tests/support/scratch_folder.h"
#include "tests/ui/test_model.h"
#include "ui/state/document.h"
#include "ui/worker/transport.h"

namespace spanlight::ui {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;

/// Keeps the requests, and lets the test speak for the worker.
class MemoryTransport final : public Transport {
 public:
  void send(const std::string& line) override { requests.push_back(decode_request(line)); }
  void reply(uint64_t number, AnyReply body) {
    emit received(std::make_shared<Reply>(Reply{number, std::move(body)}));
  }
  void answer_last(AnyReply body) { reply(requests.back().number, std::move(body)); }
  void greet() { reply(0, Hello{.version = "1.0", .backends = usual_backends()}); }
  void end(const std::string& reason) { emit ended(reason); }

  std::vector<Request> requests;
};

class InMemory : public testing::Test {
 protected:
  /// Keeps the message of a Failure, and `answered` for any other reply.
  void ask() {
    client.send(DevicesRequest{}, [this](const AnyReply& reply) {
      const auto* failure = std::get_if<Failure>(&reply);
      outcomes.push_back(failure != nullptr ? failure->message : "answered");
    });
  }

  /// A file that holds no graph takes one request.
  void open_model(Document& document) const {
    document.model.open({.path = "model.pt"});
    worker->greet();
    worker->answer_last(Opened{});
  }

  QPointer<MemoryTransport> worker;
  TransportFactory factory = [this](const WorkerMachine& /*machine*/) {
    auto transport = std::make_unique<MemoryTransport>();
    worker = transport.get();
    return transport;
  };
  WorkerClient client{factory};
  std::vector<std::string> outcomes;
};

TEST_F(InMemory, TheHelloBringsTheBackendsAndEachNewWorkerOwesOne) {
  ask();
  worker->greet();
  EXPECT_EQ(client.backends().size(), usual_backends().size());
  worker->answer_last(DeviceList{});
  ask();
  worker->end("The line broke.");
  EXPECT_TRUE(worker.isNull());
  ask();
  worker->answer_last(DeviceList{});
  EXPECT_THAT(outcomes, ElementsAre("answered", "The line broke.", HasSubstr("did not say which protocol")));
}

TEST_F(InMemory, AWorkerWithAnotherProtocolIsRefusedWithBothVersions) {
  ask();
  worker->reply(0, Hello{.protocol = 99, .version = "7.1", .backends = usual_backends()});
  EXPECT_THAT(
      outcomes,
      ElementsAre(HasSubstr(cat("is Spanlight 7.1 and speaks protocol 99, but this window speaks protocol ",
                                kProtocolVersion))));
  EXPECT_TRUE(worker.isNull());
  EXPECT_TRUE(client.backends().empty());
}

TEST_F(InMemory, AQuerySendsOnlyTheLastOfTheRequestsThatWait) {
  Document document(factory, {});
  open_model(document);
  EXPECT_TRUE(std::get<OpenRequest>(worker->requests.front().body).closes_others);
  Query<KernelCodeRequest> query(document.model);
  int finished = 0;
  QObject::connect(&query, &QueryBase::finished, [&] { ++finished; });
  for (const char* kernel : {"a", "b", "c"}) query.ask({.kernel = kernel}, {});
  worker->answer_last(KernelCode{.kernel = "a"});
  EXPECT_EQ(query.state(), QueryBase::State::Waiting);
  ASSERT_EQ(worker->requests.size(), 3U);
  EXPECT_EQ(std::get<KernelCodeRequest>(worker->requests.back().body).kernel, "c");
  worker->answer_last(KernelCode{.kernel = "c"});
  ASSERT_NE(query.answer(), nullptr);
  EXPECT_EQ(query.answer()->kernel, "c");
  EXPECT_EQ(finished, 1);
  query.ask_once({.kernel = "d"}, {});
  EXPECT_EQ(worker->requests.size(), 3U);
}

TEST_F(InMemory, AQueryFailsIsCancelledAndGoesStale) {
  Document document(factory, {});
  open_model(document);
  Query<PassesRequest> query(document.model);
  query.ask({}, {});
  worker->answer_last(Failure{"No passes."});
  EXPECT_EQ(query.state(), QueryBase::State::Failed);
  EXPECT_EQ(query.failure(), "No passes.");

  query.ask({}, {});
  worker->answer_last(PassReport{});
  document.model.open({.path = "model.pt", .optimization = 0});
  EXPECT_NE(query.answer(), nullptr);
  worker->answer_last(Opened{});
  EXPECT_EQ(query.answer(), nullptr);

  query.ask({}, {});
  query.ask({}, {});
  document.jobs.stop();
  EXPECT_EQ(query.state(), QueryBase::State::Cancelled);
  EXPECT_TRUE(worker.isNull());

  document.model.open({.path = "model.pt"});
  EXPECT_FALSE(query.ask({}, {}));
}

TEST_F(InMemory, ARuleThatIsRefusedOrStoppedIsTakenBack) {
  Document document(factory, {});
  open_model(document);
  document.rules.set({.path = "ignored.pt", .offloads = offloads({"a=dnnl"})});
  EXPECT_TRUE(document.model.wanted_options() ==
              (ModelOptions{.path = "model.pt", .offloads = offloads({"a=dnnl"})}));
  worker->answer_last(Failure{"No."});
  EXPECT_TRUE(document.rules.current().offloads.empty());
  document.rules.set({.optimization = 1});
  EXPECT_TRUE(document.rules.can_undo());
  document.jobs.stop();
  EXPECT_FALSE(document.rules.can_undo() || document.model.is_planning());
}

class WorkerLine : public testing::Test {
 protected:
  /// The real worker behind a relay, which edits each request and each reply by a Python expression of
  /// `line`.
  TransportFactory edited_worker(const std::string& request, const std::string& reply) const {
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
    return local_worker(path);
  }

  /// Asks for each stage at once. An outcome is the stage's name or the message of a Failure.
  std::vector<std::string> outcomes_of(WorkerClient& client, const std::vector<std::string>& stages) const {
    std::vector<std::string> outcomes(stages.size(), "(no answer)");
    for (size_t index = 0; index < stages.size(); ++index) {
      client.send(StageRequest{{.path = model}, stages[index]}, [&, index](const AnyReply& answer) {
        if (const auto* failure = std::get_if<Failure>(&answer)) outcomes[index] = failure->message;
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
  WorkerClient client(local_worker(real_worker));
  std::string reason;
  // So many runs outlast any delay before the cut, and the first after it touches a lost page.
  client.send(RunRequest{.model = {.path = model, .optimization = 0}, .repeat = 1'000'000},
              [&](const AnyReply& answer) {
                const auto* progress = std::get_if<Progress>(&answer);
                if (progress != nullptr && progress->activity == "Running") fs::resize_file(model, 0);
                if (const auto* failure = std::get_if<Failure>(&answer)) reason = failure->message;
              });
  wait_for(client);
  EXPECT_THAT(reason, testing::StartsWith(cat("'", model, "' changed while")));
}

}  // namespace
}  // namespace spanlight::ui
