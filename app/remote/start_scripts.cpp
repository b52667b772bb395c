#include "app/remote/start_scripts.h"

#include "core/support/shell_words.h"
#include "core/support/text.h"

namespace spanlight {
namespace {

/// sshd sends no signal when a connection ends, and a queued launcher reads no input. So a loop beside it
/// writes a NUL each second, and ends the launcher once that fails.
constexpr std::string_view kLaunch = R"sh(
sign launching
(
  trap '' PIPE
  while sleep 1 && kill -0 $$ 2>/dev/null; do
    printf '\0' >&2 || { kill $$; break; }
  done
) </dev/null >/dev/null &
exec "$@"
)sh";

/// The worker is a child of the shell, which can then tell its crash from a lost connection. `cache_folder`
/// in file_cache.cpp names the same place as `workers` does here. `place` fails where another first use
/// was faster, whose worker may be running by then.
constexpr std::string_view kFindWorker = R"sh(
set -f
trap '' PIPE XFSZ
fits() { [ "$("$1" --protocol 2>/dev/null </dev/null)" = "$identity" ]; }
serve() {
  sign serving
  "$1" --serve 3 --hosted 3>&1 >&2
  print_sign ended $? >&2
  exit 0
}
unpack() {
  umask 077
  export LC_ALL=C
  mkdir -p "$part" && head -c "$bytes" | tar -xzmof - -C "$part"
}
place() { mv -T "$part" "$workers/$digest"; }
give_up() {
  rm -rf "$part"
  sign "$1" $2
  exit 1
}
sign started
workers=${SPANLIGHT_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/spanlight}/remote/workers
portable=$workers/$digest/bin/spanlight-worker
for worker in "$first_choice" spanlight-worker "$HOME/.local/bin/spanlight-worker" "$portable"; do
  fits "$worker" && serve "$worker"
done
sign needs "$(uname -sm)"
read -r go || exit 1
part=$workers/$digest.$(uname -n).$$
cause=$(unpack 2>&1) || give_up unpacking "$cause"
cause=$("$part/bin/spanlight-worker" --protocol 2>&1 </dev/null)
[ "$cause" = "$identity" ] || give_up unfit "$cause"
place 2>/dev/null || fits "$portable" || { rm -rf "$workers/$digest"; place; }
rm -rf "$part"
serve "$portable"
)sh";

/// A sign goes to standard error as well, where it parts one step's messages from the next one's.
constexpr std::string_view kSigns = R"sh(
print_sign() { printf '\n%s%s\n' "$prefix" "$*"; }
sign() { print_sign "$@" >&2; print_sign "$@"; }
)sh";

std::string assignment(const char* variable, const std::string& value) {
  return cat(variable, '=', shell_quoted(value), '\n');
}

/// The braces make the shell read all of it before it runs any.
std::string whole_script(const std::string& body) {
  return cat("{\n", assignment("prefix", std::string(kSign)), kSigns, body, "}\n");
}

}  // namespace

std::string launch_script(const std::vector<std::string>& launcher) {
  std::string words = "set --";
  for (const std::string& word : launcher) words += ' ' + shell_quoted(word);
  for (const char* word : kShellCommand) words += cat(' ', word);
  return whole_script(cat(words, kLaunch));
}

std::string worker_script(const WantedWorker& wanted) {
  return whole_script(cat(assignment("identity", wanted.identity),
                          assignment("first_choice", wanted.first_choice),
                          assignment("digest", wanted.archive_digest),
                          assignment("bytes", cat(wanted.archive_bytes)), kFindWorker));
}

}  // namespace spanlight
