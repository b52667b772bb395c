#include "app/python/helper_process.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>

#include "app/descriptor.h"
#include "app/install_paths.h"
#include "core/support/error.h"

namespace spanlight {
namespace {

constexpr std::string_view kExamplePrefix = "example:";
constexpr std::string_view kErrorPrefix = "error: ";
constexpr std::string_view kNotePrefix = "note: ";

/// The link is not followed, since a virtual environment's Python is told by its own path.
std::string default_python() {
  const std::string beside = installed_path("bin/python3");
  return access(beside.c_str(), X_OK) == 0 ? beside : "python3";
}

/// The child ends with this process, so that Stop leaves no Python behind.
pid_t start(std::vector<std::string> words, const std::string& doing, int output, int messages) {
  std::vector<char*> arguments;
  arguments.reserve(words.size() + 1);
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  const std::string missing = cat(kErrorPrefix, doing, " needs a Python with PyTorch, and ", words[0],
                                  " cannot be run. Name one with --python.\n");
  const pid_t parent = getpid();
  const pid_t child = fork();
  if (child < 0) fail("The Python helper cannot be started: ", std::strerror(errno), ".");
  if (child > 0) return child;
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  if (getppid() != parent) _exit(1);
  dup2(output, STDOUT_FILENO);
  dup2(messages, STDERR_FILENO);
  execvp(arguments[0], arguments.data());
  write_all(STDERR_FILENO, missing);
  _exit(1);
}

}  // namespace

OwnedDescriptor::OwnedDescriptor(int descriptor) : descriptor_(descriptor) {
  if (descriptor < 0) fail("The Python helper cannot be started: ", std::strerror(errno), ".");
}

OwnedDescriptor::~OwnedDescriptor() { close(descriptor_); }

std::string resolve_example(const std::string& spec) {
  if (!spec.starts_with(kExamplePrefix)) return spec;
  const std::string recipe =
      installed_path(cat("share/spanlight/examples/", spec.substr(kExamplePrefix.size()), ".py"));
  require(access(recipe.c_str(), R_OK) == 0, "There is no ", spec,
          ". Try example:resnet18 or example:small_bert.");
  return recipe + ":build";
}

HelperResult run_helper(const HelperJob& job, const OnHelperLine& on_line) {
  std::vector<std::string> words{job.python.empty() ? default_python() : job.python,
                                 installed_path("share/spanlight/python/" + job.script)};
  words.insert(words.end(), job.arguments.begin(), job.arguments.end());

  const OwnedDescriptor output(memfd_create("result", MFD_CLOEXEC));
  std::array<int, 2> ends{-1, -1};
  const OwnedDescriptor messages(pipe2(ends.data(), O_CLOEXEC) == 0 ? ends[0] : -1);
  const pid_t child = start(words, job.doing, output.get(), OwnedDescriptor(ends[1]).get());

  HelperResult result;
  std::string failure = cat(words[0], " stopped before it had ", job.done, " the model.");
  for (LineReader reader(messages.get()); const auto line = reader.next();) {
    if (line->starts_with(kNotePrefix)) result.notes.push_back(line->substr(kNotePrefix.size()));
    if (line->starts_with(kErrorPrefix)) {
      failure = line->substr(kErrorPrefix.size());
    } else if (!line->empty()) {
      on_line(*line);
    }
  }
  int status = 1;
  waitpid(child, &status, 0);
  lseek(output.get(), 0, SEEK_SET);
  for (LineReader reader(output.get()); const auto line = reader.next();) result.line = *line;
  require(status == 0 && !result.line.empty(), failure);
  return result;
}

}  // namespace spanlight
