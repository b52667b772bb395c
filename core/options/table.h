// The one table of a model's options. The command line, the worker's protocol, workspaces, the comparison of
// two runs and a session's caches all go by it, so a new option is a field of ModelOptions and a row here.
#pragma once

#include <cstdint>
#include <functional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/options/options.h"
#include "core/support/file_identity.h"
#include "core/target/backend_info.h"

namespace spanlight {

/// The first step that must be done again when an option changes.
enum class Affects : uint8_t { Reading, Inputs, Conversion, Lowering };

/// An option's value as the command line spells it: one text for each time that its flag is given.
using OptionTexts = std::vector<std::string>;

/// Reads and writes one field of ModelOptions.
struct OptionField {
  /// How a workspace holds it. A typed value follows a saved list, and replaces any other.
  enum class Kind : uint8_t {
    Switch,
    Number,
    Text,
    List,
    /// A list of `[NAME=]PATH`.
    InputFiles,
  };
  Kind kind = Kind::Text;
  /// Nothing for what is off, absent or empty.
  std::function<OptionTexts(const ModelOptions&)> get;
  /// Throws on a text of the wrong form, and shows the right one.
  std::function<void(ModelOptions&, const OptionTexts&)> set;
  /// The greatest Number.
  uint64_t most = 0;

  bool is_list() const { return kind == Kind::List || kind == Kind::InputFiles; }
};

struct Option {
  /// In a workspace and in the protocol.
  std::string_view key;
  /// In a sentence about it: `default device`.
  std::string_view label;
  Affects affects = Affects::Lowering;
  OptionField field;
  /// `--place`, `GLOB=D` and a line of help. An option without a flag is set by another's.
  std::string_view flag;
  std::string_view form;
  std::string_view help;
  /// Where its texts are paths, what a message calls such a file: `the op library`.
  std::string_view file_role;
  /// Throws where a text names a device or backend that does not exist. Null where none can.
  void (*check_names)(const std::string& text, std::span<const BackendInfo> backends) = nullptr;
  /// Takes the flag's values in place of `field.set`, where they may belong to another field.
  void (*take_flag)(ModelOptions& options, const OptionTexts& texts) = nullptr;
  /// The first format of workspaces that has it. A workspace without a value for it keeps an older format.
  int since_format = 1;
};

/// In the order that a workspace holds them. The model's path is no row.
const std::vector<Option>& option_table();

/// Whether the two have the same value for each option that affects `step` first.
bool agree_on(Affects step, const ModelOptions& left, const ModelOptions& right);
/// `options` with the values of `source` for each option that affects `step` first.
ModelOptions with_options_of(Affects step, ModelOptions options, const ModelOptions& source);

/// `saved` with the typed options on top: those that differ from their defaults, and those that `typed_keys`
/// lists. Typed inputs replace the saved ones that they would contradict.
ModelOptions merged(ModelOptions saved, const ModelOptions& typed,
                    const std::set<std::string_view>& typed_keys);

/// Throws where an option names a device, memory scope or backend that is not among `backends`.
void check_names(const ModelOptions& options, std::span<const BackendInfo> backends);

/// The model, its inputs and its op libraries.
std::vector<NamedFile> files_read(const ModelOptions& options);
/// The options with another path in place of each of those.
ModelOptions with_paths(ModelOptions options, const std::function<std::string(const std::string&)>& replace);

}  // namespace spanlight
