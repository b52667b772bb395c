// The files that a model's options name.
#pragma once

#include <string>
#include <vector>

#include "core/workspace/workspace.h"
#include "core/support/file_identity.h"

namespace spanlight {

struct InputFile {
  /// An input's name or position; empty where only a path was given.
  std::string input;
  std::string path;
};

/// `[NAME=]PATH`. A `=` after a `/` belongs to the path.
InputFile parse_input_file(const std::string& text);

/// The model, its inputs and its op libraries.
std::vector<NamedFile> files_read(const ModelOptions& options);

/// What its options read, and the libraries that wait for the user's word.
std::vector<NamedFile> files_named(const Workspace& workspace);

}  // namespace spanlight
