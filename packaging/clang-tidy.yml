# The environment that `packaging/dev lint` adds. It stands apart because llvmdev=19 holds clang-tools to its own
# release, and that clang-tidy spends most of its time matching system headers, which release 22 skips.
channels:
  - conda-forge
dependencies:
  - clang-tools=22.1
  - clang-22              # for the compiler's own headers, such as stddef.h
