// A call is a line with its `inputs` and the `end` of their bytes in the shared memory. Its answer has the
// `outputs`, which lie beyond that, or a `failure`. A tensor is a `dtype`, a `shape` and an `offset`.
#include "app/commands/client.h"

#include <unistd.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "app/client.h"
#include "app/commands/output.h"
#include "app/descriptor.h"
#include "app/python/callable_model.h"
#include "app/python/shared_memory.h"
#include "app/session/file_watch.h"
#include "core/protocol/json.h"

namespace spanlight {
namespace {

/// Another machine's model is first read by the command that runs there.
Json open_for_client(const ClientCommand& command) {
  const ModelOptions& model = command.workspace.options;
  Json json{{"path", model.path}, {"inputs", nullptr}};
  if (machine_of(model).is_local()) {
    Session session(client_progress());
    const ModelInfo info = FileWatch(files_read(model)).checked([&] { return session.open(model).info; });
    tell_problems(info, "");
    json["inputs"] = info.inputs;
  }
  write_workspace(command.workspace, command.path);
  return json;
}

Json answer_call(const Json& request, CallableModel& model, SharedMemory& memory) {
  constexpr int64_t kAlignment = 64;
  std::vector<NamedTensor> arguments;
  for (const Json& input : request.at("inputs"))
    arguments.push_back({input.at("name"), memory.at(input.at("offset"), input.get<TensorType>())});
  int64_t end = request.at("end");
  Json outputs = Json::array();
  for (const Tensor& output : model.call(arguments)) {
    const int64_t bytes = output.type.bytes();
    require(output.type.dtype < DType::QUInt8 && (output.data || bytes == 0), "The output ", outputs.size(),
            " is a quantized or sparse tensor, which a call cannot return.");
    const int64_t offset = (end + kAlignment - 1) / kAlignment * kAlignment;
    std::copy_n(output.data.get(), bytes, memory.at(offset, output.type).data.get());
    outputs.emplace_back(output.type.plain())["offset"] = offset;
    end = offset + bytes;
  }
  return {{"outputs", std::move(outputs)}, {"end", end}};
}

void answer_calls(const ClientCommand& command, int results) {
  const ModelOptions& options = command.workspace.options;
  require(machine_of(options).is_local(), "A call shares memory with the worker, so it cannot run on ",
          machine_of(options).name(), ". Start Python there, or leave out the host and the launcher.");
  const FileWatch watch(files_read(options));
  CallableModel model({options, command.workspace.threads, command.path, client_progress(),
                       [](const ModelInfo& info) { tell_problems(info, ""); }});
  SharedMemory memory(command.shared_memory);
  for (LineReader reader(STDIN_FILENO); const auto line = reader.next();) {
    Json answer;
    try {
      answer = answer_call(Json::parse(*line), model, memory);
    } catch (const std::exception& error) {
      if (needs_new_process()) throw;
      answer = {{"failure", error.what()}};
    }
    watch.require_unchanged();
    write_all(results, dump(answer) + '\n');
  }
}

}  // namespace

void answer_client(const ClientCommand& command, int results) {
  write_all(STDERR_FILENO, command.warning);
  switch (command.kind) {
    case ClientCommand::Kind::Protocol:
      write_all(results, cat(kClientProtocol, '\n'));
      break;
    case ClientCommand::Kind::Open:
      write_all(results, dump(open_for_client(command)) + '\n');
      break;
    case ClientCommand::Kind::Calls:
      answer_calls(command, results);
  }
}

}  // namespace spanlight
