#include "app/session/file_watch.h"

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <mutex>

#include "app/command_line.h"
#include "app/descriptor.h"
#include "core/support/error.h"

namespace spanlight {
namespace {

constexpr std::string_view kChanged = "' changed while it was being read; try again once it is complete.";

// NOLINTNEXTLINE(cppcoreguidelines-avoid-non-const-global-variables): a signal handler takes no arguments.
std::atomic<const FileStamps*> watched = nullptr;

/// Several threads may touch the lost pages at once, and only the first speaks.
[[noreturn]] void exit_for_change_of(const std::string& path) {
  static std::atomic_flag is_exiting;
  while (is_exiting.test_and_set()) pause();
  for (const std::string_view part :
       std::initializer_list<std::string_view>{"error: '", path, kChanged, "\n"})
    write_all(STDERR_FILENO, part);
  _exit(kExitRefused);
}

void on_crash(int signal) {
  if (const FileStamps* stamps = watched) {
    for (const auto& [path, stamp] : *stamps) {
      if (file_stamp(path) != stamp) exit_for_change_of(path);
    }
  }
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

}  // namespace

FileWatch::FileWatch(const std::vector<NamedFile>& files) : stamps_(file_stamps(files)) {
  watched = &stamps_;
  static std::once_flag once;
  std::call_once(once, [] {
    // Besides SIGBUS, new content can lead code astray that has checked the old.
    for (const int signal : {SIGBUS, SIGSEGV, SIGABRT}) std::signal(signal, on_crash);
  });
}

FileWatch::~FileWatch() { watched = nullptr; }

void FileWatch::require_unchanged() const {
  const FileStamps changed = changed_since(stamps_);
  if (!changed.empty()) fail('\'', changed.begin()->first, kChanged);
}

}  // namespace spanlight
