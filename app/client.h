// A worker's ties to the program that started it, which is the window or the Python package.
//
// The package sets SPANLIGHT_CLIENT and holds the process's standard input open. It reads the results on
// standard output, and on standard error the lines that start with `progress:`, `note:`, `warning:` or
// `error:`.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

namespace spanlight {

/// Ends the process as soon as the other side has gone, even in the middle of a job that never ends.
void exit_on_hang_up(int descriptor, std::function<void()> clean_up = {});

/// Whether the package started this process. Ask before there are threads or children, since the first call
/// removes the variable.
bool has_python_client();

/// A ProgressSink for a command's work. It is empty where there is no Python client to show it.
std::function<void(const std::string&, int64_t, int64_t)> client_progress();

}  // namespace spanlight
