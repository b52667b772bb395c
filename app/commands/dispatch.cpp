// Carries out any command, here or on the machine that it names.
#include <nlohmann/json.hpp>

#include "app/command_parts.h"
#include "app/commands/commands.h"
#include "app/commands/output.h"
#include "app/progress_printer.h"
#include "app/remote/remote_worker.h"
#include "core/options/table.h"
#include "core/support/error.h"

namespace spanlight {
namespace {

Judgement execute_writing_files(const auto& command, const ModelOptions& model) {
  const FileWatch watch(files_read(model));
  return {watch.explaining_failure([&] { return execute(command, watch); })};
}

struct Executes {
  Judgement operator()(const auto& command) const {
    if constexpr (requires { command.request.model; }) {
      return {FileWatch(files_read(models_in(command.request))).checked([&] { return execute(command); })};
    } else {
      return {execute(command)};
    }
  }
  Judgement operator()(const RunCommand& run) const { return execute_writing_files(run, run.request.model); }
  Judgement operator()(const EmitCommand& emit) const { return execute_writing_files(emit, emit.model); }
  Judgement operator()(const TuneCommand& tune) const {
    return execute_writing_files(tune, tune.request.model);
  }
  Judgement operator()(const RecordCommand& record) const {
    return execute_writing_files(record, record.request.model);
  }
  Judgement operator()(const ReportCommand& report) const {
    const FileWatch watch(files_read(models_in(report.request)));
    return {watch.explaining_failure([&] { return execute(report, watch); })};
  }
  Judgement operator()(const Finished& /*finished*/) const { return {}; }
  Judgement operator()(const WindowCommand& /*window*/) const {
    fail("The window is opened by `spanlight`.");
  }
  Judgement operator()(const RenderCommand& /*render*/) const { fail("Graphs are drawn by `spanlight`."); }
};

Judgement execute_through(RemoteWorker& worker, Command command) {
  const FileWatch watch(files_read(models_of(command)));
  worker.send_files(models_of(command));
  const std::vector<CommandOutput> outputs = outputs_of(command);
  std::vector<std::string> wanted_paths;
  for (const CommandOutput& output : outputs) {
    wanted_paths.push_back(*output.path);
    *output.path = worker.output_path(*output.path);
  }
  const Json answer = worker.ask(kCommandVerb, command_json(command));
  watch.require_unchanged();
  const auto* emit = std::get_if<EmitCommand>(&command);
  for (size_t index = 0; index < outputs.size(); ++index) {
    worker.fetch_output(*outputs[index].path, wanted_paths[index],
                        emit != nullptr ? emit->files_in_use : std::vector<NamedFile>());
  }
  worker.close();
  const bool is_json = answer.at("text").get_ref<const std::string&>().starts_with('{');
  return {worker.with_local_paths(answer.at("text"), is_json), answer.at("passed")};
}

}  // namespace

Judgement execute_here(const Command& command) { return std::visit(Executes{}, command); }

Judgement execute_on_its_machine(Command command) {
  const WorkerMachine machine = machine_of(command);
  // `tune` asks the other machine itself, so that it has the best so far when it is interrupted.
  if (machine.is_local() || std::holds_alternative<TuneCommand>(command)) return execute_here(command);
  ProgressPrinter printer;
  const auto pass_on = [&](const std::string& line) {
    printer.end_line();
    tell(line);
  };
  RemoteWorker worker(machine, {[&](const Progress& progress) { printer.show(progress); }, pass_on, true});
  try {
    return execute_through(worker, std::move(command));
  } catch (const Error& error) {
    fail(worker.with_local_paths(error.what()));
  }
}

}  // namespace spanlight
