// The commands. Each gives what belongs on standard output, and throws to refuse.
#pragma once

#include <string>

#include "app/command_line.h"
#include "app/session/file_watch.h"

namespace spanlight {

Judgement execute_on_its_machine(Command command);
/// Whatever machine it names.
Judgement execute_here(const Command& command);

std::string execute(const InspectCommand& command);
std::string execute(const OffloadsCommand& command);
Judgement execute(const VerifyCommand& command);
Judgement execute(const AccuracyCommand& command);
Judgement execute(const DiffCommand& command);
Judgement execute(const ExtractCommand& command);
Judgement execute(const ScalingCommand& command);
/// These write files, and so ask the `watch` on the model's files before they do.
std::string execute(const RunCommand& command, const FileWatch& watch);
std::string execute(const EmitCommand& command, const FileWatch& watch);
std::string execute(const TuneCommand& command, const FileWatch& watch);
std::string execute(const RecordCommand& command, const FileWatch& watch);
std::string execute(const ReportCommand& command, const FileWatch& watch);
std::string execute(const DevicesCommand& command);
std::string execute(const ExportRequest& command);
/// Answers the window's requests until it closes the connection.
std::string execute(const ServeCommand& command);

}  // namespace spanlight
