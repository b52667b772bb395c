// Preloaded into the tests' sshd, to which it shows one ordinary account with a home and a shell of their
// choice.
//
// So the server reads none of the real user's start-up files. As root, it would also want a system account
// and a folder in /var, which a test must not make. Nothing changes hands: it runs as whoever started it.
#include <pwd.h>
#include <unistd.h>

#include <cstdlib>
#include <string>

namespace {

constexpr uid_t kAccount = 54321;

passwd* account() {
  static std::string name = "tester";
  static std::string nothing;
  static passwd entry{.pw_name = name.data(),
                      .pw_passwd = nothing.data(),
                      .pw_uid = kAccount,
                      .pw_gid = getgid(),
                      .pw_gecos = nothing.data(),
                      .pw_dir = std::getenv("ACCOUNT_HOME"),
                      .pw_shell = std::getenv("ACCOUNT_SHELL")};
  return &entry;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's names are reserved ones.
extern "C" {

uid_t getuid() noexcept { return kAccount; }
uid_t geteuid() noexcept { return kAccount; }
int setresuid(uid_t /*real*/, uid_t /*effective*/, uid_t /*saved*/) noexcept { return 0; }
passwd* getpwuid(uid_t user) { return user == kAccount ? account() : nullptr; }
passwd* getpwnam(const char* name) { return std::string(name) == account()->pw_name ? account() : nullptr; }
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
