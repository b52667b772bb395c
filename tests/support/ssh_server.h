// A real sshd on loopback, with keys, a configuration and a home of its own.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

namespace spanlight::test {

/// The client's configuration sends every name to it, and these apart from the rest:
///
///     stranger   offers a key that it does not take
///     unknown    does not know its key
///     closed     goes to a port where nothing listens
///
/// Its login shell prints on standard output, and takes only a command that every shell reads alike.
class SshServer {
 public:
  /// Starts it on first use. It ends with the tests.
  static SshServer& shared();
  SshServer(const SshServer&) = delete;
  SshServer& operator=(const SshServer&) = delete;
  ~SshServer();

  /// For SPANLIGHT_SSH.
  std::string ssh_command() const;
  std::string path(const std::string& name) const { return root_ + '/' + name; }
  /// Its name has a blank, a quote and a dollar.
  std::string home() const { return path("it's $HOME"); }
  std::string cache() const { return home() + "/.cache/spanlight/remote"; }

  /// Forgets the logins, the profile, the programs and the cached files. The portable worker stays.
  void reset() const;
  /// Lines that the login shell runs first.
  void set_profile(const std::string& lines) const;
  /// Puts a shell script first on the PATH of each login, and gives its path.
  std::string add_program(const std::string& name, const std::string& lines) const;

  int logins() const;
  /// Kills the server's process for the last login, as if the network had gone.
  void cut_connection() const;
  /// The portable workers that are running.
  std::vector<pid_t> workers() const;

 private:
  SshServer();
  void write_configuration(int port) const;
  bool start();

  std::string root_;
  pid_t process_ = -1;
  /// Bound, so that nobody else listens there.
  int closed_socket_ = -1;
};

/// A zombie counts as ended.
bool is_running(pid_t process);

}  // namespace spanlight::test
