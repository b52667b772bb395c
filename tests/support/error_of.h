// Catches the message with which something refuses.
#pragma once

#include <string>

#include "core/support/error.h"

namespace spanlight::test {

template <typename Action>
std::string error_of(Action action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "(no error)";
}

}  // namespace spanlight::test
