#include "tests/support/ssh_server.h"

#include <netinet/in.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>

#include "core/support/atomic_file.h"
#include "core/support/error.h"
#include "core/support/shell_words.h"
#include "tests/support/paths.h"

namespace spanlight::test {
namespace {

namespace fs = std::filesystem;

std::string openssh(const char* program) { return fs::path(python_path()).replace_filename(program); }

std::string text_in(const std::string& path) {
  std::ifstream file(path);
  return {std::istreambuf_iterator<char>(file), {}};
}

pid_t start_shell(const std::string& command) {
  const pid_t child = fork();
  if (child != 0) return child;
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  execl("/bin/sh", "sh", "-c", command.c_str(), nullptr);
  _exit(1);
}

int loopback_socket() {
  const int bound = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  require(bind(bound, reinterpret_cast<sockaddr*>(&address), sizeof address) == 0, "Loopback has no port.");
  return bound;
}

int port_of(int bound) {
  sockaddr_in address{};
  socklen_t size = sizeof address;
  getsockname(bound, reinterpret_cast<sockaddr*>(&address), &size);
  return ntohs(address.sin_port);
}

void write_script(const std::string& path, const std::string& lines) {
  write_file(path, "#!/bin/sh\n" + lines + '\n');
  fs::permissions(path, fs::perms::owner_all);
}

}  // namespace

SshServer& SshServer::shared() {
  static SshServer server;
  return server;
}

SshServer::SshServer()
    : root_(fs::canonical(fs::temp_directory_path()) / "spanlight-sshd-XXXXXX"),
      closed_socket_(loopback_socket()) {
  require(mkdtemp(root_.data()) != nullptr, "No folder for the server.");
  fs::create_directories(home());
  for (const char* key : {"host_key", "user_key", "other_key"}) {
    int status = 1;
    waitpid(start_shell(cat(shell_quoted(openssh("ssh-keygen")), " -q -t ed25519 -N '' -C '' -f ",
                            shell_quoted(path(key)))),
            &status, 0);
    require(status == 0, "ssh-keygen failed.");
  }
  write_file(path("known_hosts"), "tests " + text_in(path("host_key.pub")));
  write_script(path("shell"), cat("root=", shell_quoted(root_), R"sh(
echo $PPID >>"$root/logins"
printf 'Welcome!\n{"number":0,"a line":"without an end"}'
case $2 in *[!a-z\ -]*) echo "This shell reads it otherwise: $2" >&2; exit 2 ;; esac
export PATH="$root/programs:/usr/bin:/bin"
. "$root/profile"
exec $2)sh"));
  reset();
  // Another process may take the port between its choice and the server's start.
  for (int tries = 1; !start(); ++tries) require(tries < 3, "sshd did not start: ", text_in(path("log")));
}

SshServer::~SshServer() {
  kill(process_, SIGTERM);
  waitpid(process_, nullptr, 0);
  close(closed_socket_);
  std::error_code ignored;
  fs::remove_all(root_, ignored);
}

/// The client's last lines are what a user's configuration may hold, and Spanlight must undo.
void SshServer::write_configuration(int port) const {
  write_file(path("sshd_config"),
             cat("ListenAddress 127.0.0.1:", port, "\nHostKey \"", path("host_key"),
                 "\"\nAuthorizedKeysFile \"", path("user_key.pub"),
                 "\"\nPidFile none\nStrictModes no\nAuthenticationMethods publickey\nPerSourcePenalties no\n"
                 "KexAlgorithms curve25519-sha256\nDisableForwarding yes\nPermitUserRC no\n"));
  write_file(
      path("ssh_config"),
      cat("Host stranger\n IdentityFile \"", path("other_key"), "\"\nHost * !stranger\n IdentityFile \"",
          path("user_key"), "\"\nHost unknown\n HostKeyAlias other\nHost closed\n Port ",
          port_of(closed_socket_), "\nHost *\n HostName 127.0.0.1\n Port ", port,
          "\n User tester\n HostKeyAlias tests\n UserKnownHostsFile \"", path("known_hosts"),
          "\"\n GlobalKnownHostsFile none\n IdentitiesOnly yes\n IdentityAgent none\n BatchMode yes\n"
          " RequestTTY force\n RemoteCommand tmux\n LocalForward \"",
          path("forwarded"), "\" \"", path("nothing"), "\"\n"));
}

bool SshServer::start() {
  const int probe = loopback_socket();
  write_configuration(port_of(probe));
  close(probe);
  fs::remove(path("log"));
  process_ = start_shell(
      cat("ACCOUNT_HOME=", shell_quoted(home()), " ACCOUNT_SHELL=", shell_quoted(path("shell")),
          " LD_LIBRARY_PATH=", shell_quoted(bin_dir() + "/../stand_in"),
          " LD_PRELOAD=libspanlight_ssh_account.so exec ", shell_quoted(openssh("sshd")), " -D -e -f ",
          shell_quoted(path("sshd_config")), " </dev/null >", shell_quoted(path("log")), " 2>&1"));
  while (text_in(path("log")).find("Server listening") == std::string::npos) {
    if (waitpid(process_, nullptr, WNOHANG) != 0) return false;
    usleep(5000);
  }
  return true;
}

std::string SshServer::ssh_command() const {
  return cat(shell_quoted(openssh("ssh")), " -F ", shell_quoted(path("ssh_config")));
}

void SshServer::reset() const {
  for (const std::string& old : {path("logins"), path("programs"), cache() + "/files", cache() + "/scratch"})
    fs::remove_all(old);
  fs::create_directories(path("programs"));
  set_profile("");
}

void SshServer::set_profile(const std::string& lines) const { write_file(path("profile"), lines + '\n'); }

std::string SshServer::add_program(const std::string& name, const std::string& lines) const {
  write_script(path("programs/" + name), lines);
  return path("programs/" + name);
}

int SshServer::logins() const { return static_cast<int>(std::ranges::count(text_in(path("logins")), '\n')); }

void SshServer::cut_connection() const {
  std::ifstream file(path("logins"));
  const std::vector<pid_t> sessions{std::istream_iterator<pid_t>(file), {}};
  require(!sessions.empty() && kill(sessions.back(), SIGKILL) == 0, "Nobody is logged in.");
}

std::vector<pid_t> SshServer::workers() const {
  std::vector<pid_t> found;
  std::error_code ignored;
  for (const fs::directory_entry& process : fs::directory_iterator("/proc")) {
    if (fs::read_symlink(process.path() / "exe", ignored).string().starts_with(cache()))
      found.push_back(std::stoi(process.path().filename()));
  }
  return found;
}

bool is_running(pid_t process) {
  std::error_code error;
  return !fs::read_symlink(cat("/proc/", process, "/exe"), error).empty();
}

}  // namespace spanlight::test
