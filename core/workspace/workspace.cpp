#include "core/workspace/workspace.h"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <set>
#include <utility>

#include "core/options/table.h"
#include "core/options/values.h"
#include "core/protocol/fields.h"
#include "core/protocol/messages_json.h"
#include "core/support/atomic_file.h"
#include "core/support/error.h"

namespace spanlight {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
constexpr std::string_view kBlanks = " \t\r\n";
constexpr size_t kSniffedBytes = size_t{1} << 20U;
/// An ordered object finds a key by walking all of them.
constexpr int kMostKeys = 256;
constexpr int kMostThreads = 4096;
/// An earlier release would drop the notes as it saves.
constexpr int kFormatOfNotes = 4;

/// Turns paths into those that a workspace holds, and back.
class RelativePaths {
 public:
  explicit RelativePaths(const std::string& workspace) : folder_(resolved(workspace).parent_path()) {}

  /// For one model's options. Only those with a host or launcher can have paths there, which stay as they
  /// are.
  RelativePaths with_host(bool has_host) const {
    RelativePaths paths = *this;
    paths.has_host_ = has_host;
    return paths;
  }

  /// A link keeps its own name, which may say more than its target's.
  std::string stored(const std::string& path) const {
    if (path.empty() || is_on_host(path)) return path;
    const fs::path file = fs::absolute(path);
    const std::string relative =
        (resolved(file.parent_path()) / file.filename()).lexically_proximate(folder_);
    return is_on_host(relative) ? "./" + relative : relative;
  }
  std::string usable(const std::string& path) const {
    return path.empty() || is_on_host(path) ? path : (folder_ / path).lexically_normal().string();
  }

 private:
  static fs::path resolved(const fs::path& path) {
    std::error_code error;
    const fs::path whole = fs::absolute(path, error);
    const fs::path real = fs::weakly_canonical(whole, error);
    return error ? whole : real;
  }

  bool is_on_host(const std::string& path) const { return has_host_ && is_host_path(path); }

  fs::path folder_;
  bool has_host_ = false;
};

/// One object of the file. A field that is absent or null keeps its default.
class Fields {
 public:
  Fields(const Json& json, std::string name) : json_(json), name_(std::move(name)) {
    require(json.is_object() || json.is_null(), '"', name_, "\" is not an object");
  }

  const Json& operator[](const std::string& key) {
    static const Json absent;
    asked_.insert(key);
    return json_.contains(key) ? json_[key] : absent;
  }

  template <typename Value>
  void read(const std::string& key, Value& value, std::string_view expected) {
    const Json& field = (*this)[key];
    try {
      if (!field.is_null()) field.get_to(value);
    } catch (const Json::exception&) {
      fail('"', key, "\" is not ", expected);
    }
  }
  void read(const std::string& key, std::string& value) { read(key, value, "a text"); }
  void read(const std::string& key, bool& value) { read(key, value, "true or false"); }
  void read(const std::string& key, std::vector<std::string>& value) { read(key, value, "a list of texts"); }

  std::optional<uint64_t> count(const std::string& key, uint64_t most) {
    const Json& field = (*this)[key];
    if (field.is_null()) return std::nullopt;
    require(field.is_number_unsigned() && field.get<uint64_t>() <= most, '"', key,
            "\" is not a whole number from 0 to ", most);
    return field.get<uint64_t>();
  }

  std::vector<Fields> objects(const std::string& key) {
    const Json& field = (*this)[key];
    require(field.is_array() || field.is_null(), '"', key, "\" is not a list");
    std::vector<Fields> members;
    for (const Json& member : field) {
      require(member.is_object(), '"', key, "\" is not a list of objects");
      members.emplace_back(member, key);
    }
    return members;
  }

  void refuse_others() const {
    for (const auto& entry : json_.items())
      require(asked_.contains(entry.key()), '"', entry.key(), "\" is no field of \"", name_, '"');
  }

 private:
  const Json& json_;
  std::string name_;
  std::set<std::string> asked_;
};

Json input_file_json(const std::string& entry, const RelativePaths& paths) {
  const auto [input, path] = parse_input_file(entry);
  if (path == entry) return {{"file", paths.stored(path)}};
  return {{"input", input}, {"file", paths.stored(path)}};
}

std::string read_input_file(Fields& entry, const RelativePaths& paths) {
  std::string input;
  std::string file;
  entry.read("input", input);
  entry.read("file", file);
  entry.refuse_others();
  require(!file.empty(), R"(one of "input_files" names no "file")");
  return cat(input, input.empty() ? "" : "=", paths.usable(file));
}

Json option_json(const Option& option, const ModelOptions& options, const RelativePaths& paths) {
  using Kind = OptionField::Kind;
  const Kind kind = option.field.kind;
  const OptionTexts texts = option.field.get(options);
  if (kind == Kind::Switch) return !texts.empty();
  if (kind == Kind::Number) return texts.empty() ? Json() : Json(std::stoull(texts[0]));
  Json items = Json::array();
  for (const std::string& text : texts) {
    if (kind == Kind::InputFiles) {
      items.push_back(input_file_json(text, paths));
    } else {
      items.push_back(option.file_role.empty() ? text : paths.stored(text));
    }
  }
  if (option.field.is_list()) return items;
  return items.empty() ? Json("") : items[0];
}

OptionTexts read_option(const Option& option, Fields& fields, const RelativePaths& paths) {
  using Kind = OptionField::Kind;
  const std::string key(option.key);
  OptionTexts texts;
  switch (option.field.kind) {
    case Kind::Switch: {
      bool is_on = false;
      fields.read(key, is_on);
      return is_on ? OptionTexts{"on"} : texts;
    }
    case Kind::Number:
      if (const auto number = fields.count(key, option.field.most)) texts.push_back(cat(*number));
      return texts;
    case Kind::InputFiles:
      for (Fields& entry : fields.objects(key)) texts.push_back(read_input_file(entry, paths));
      return texts;
    case Kind::Text:
      if (!fields[key].is_null()) fields.read(key, texts.emplace_back());
      break;
    case Kind::List:
      fields.read(key, texts);
  }
  if (!option.file_role.empty()) {
    for (std::string& path : texts) path = paths.usable(path);
  }
  return texts;
}

int format_for(const ModelOptions& options) {
  int format = 1;
  for (const Option& option : option_table()) {
    if (option.field.get(options) != option.field.get({})) format = std::max(format, option.since_format);
  }
  return format;
}

Json options_json(const ModelOptions& options, const RelativePaths& paths) {
  Json json;
  for (const Option& option : option_table()) {
    if (option.since_format <= format_for(options))
      json[std::string(option.key)] = option_json(option, options, paths);
  }
  return json;
}

ModelOptions read_options(Fields& owner, const RelativePaths& local_paths) {
  ModelOptions options;
  owner.read("model", options.path);
  require(!options.path.empty(), "it names no \"model\"");
  Fields fields(owner["options"], "options");
  WorkerMachine machine;
  fields.read("host", machine.host);
  fields.read("launcher", machine.launcher);
  const RelativePaths paths = local_paths.with_host(!machine.is_local());
  options.path = paths.usable(options.path);
  for (const Option& option : option_table()) {
    const OptionTexts texts = read_option(option, fields, paths);
    try {
      option.field.set(options, texts);
    } catch (const Error& error) {
      // The sentence goes on after it.
      std::string cause = error.what();
      if (cause.ends_with('.')) cause.pop_back();
      fail("in \"", option.key, "\", ", cause);
    }
  }
  // An option that is misspelt, and so skipped, would change the results without a word.
  fields.refuse_others();
  return options;
}

Json view_json(const Workspace& workspace) {
  Json calls = Json::array();
  for (const CallName& call : workspace.selection.calls)
    calls.push_back({{"scope", call.scope}, {"index", call.index}});
  return {{"stage", workspace.stage},
          {"colour_by", workspace.colour_by},
          {"span_names_by_op", workspace.naming.by_op},
          {"parser_friendly_names", workspace.naming.parser_friendly},
          {"open_scopes", workspace.open_scopes ? Json(*workspace.open_scopes) : Json()},
          {"selection",
           {{"scopes", workspace.selection.scopes}, {"calls", calls}, {"spans", workspace.selection.spans}}}};
}

void read_view(Fields view, Workspace& workspace) {
  view.read("stage", workspace.stage);
  view.read("colour_by", workspace.colour_by);
  view.read("span_names_by_op", workspace.naming.by_op);
  view.read("parser_friendly_names", workspace.naming.parser_friendly);
  if (!view["open_scopes"].is_null()) view.read("open_scopes", workspace.open_scopes.emplace());
  Fields selection(view["selection"], "selection");
  selection.read("scopes", workspace.selection.scopes);
  selection.read("spans", workspace.selection.spans);
  for (Fields& fields : selection.objects("calls")) {
    CallName& call = workspace.selection.calls.emplace_back();
    fields.read("scope", call.scope);
    call.index = static_cast<uint32_t>(fields.count("index", UINT32_MAX).value_or(0));
  }
}

LayerNotes read_notes(Fields& owner) {
  LayerNotes notes;
  for (Fields& note : owner.objects("notes")) {
    std::string scope;
    std::string text;
    note.read("scope", scope);
    note.read("text", text);
    if (text.empty()) continue;
    std::string& kept = notes[scope];
    kept += kept.empty() ? text : '\n' + text;
  }
  return notes;
}

Json without_ids(Json report) {
  for (const char* holds_ids : {"kernels", "copies", "timeline"}) report.erase(holds_ids);
  if (report.contains("machine") && report["machine"] == Json("")) report.erase("machine");
  return report;
}

Json pinned_run_json(const PinnedRun& run, const RelativePaths& local_paths) {
  const RelativePaths paths = local_paths.with_host(!machine_of(run.options).is_local());
  return {{"name", run.name},
          {"model", paths.stored(run.options.path)},
          {"options", options_json(run.options, paths)},
          {"report", without_ids(run.report)}};
}

PinnedRun read_pinned_run(Fields& fields, const RelativePaths& paths) {
  PinnedRun run{.options = read_options(fields, paths)};
  fields.read("name", run.name);
  require(fields["report"].is_object(), "a pinned run has no \"report\"");
  const Json kept = {{"report", without_ids(fields["report"])}};
  // The library would cast any number to an integer field, whether it fits or not.
  Fields report(kept["report"], "report");
  report.count("threads", INT32_MAX);
  report.count("arena_bytes", INT64_MAX);
  for (Fields& layer : report.objects("layers")) layer.count("parent", UINT32_MAX);
  Fields(kept, "pinned_runs").read("report", run.report, "the report of a run");
  for (size_t index = 0; index < run.report.layers.size(); ++index) {
    const LayerTime& layer = run.report.layers[index];
    require(layer.parent < std::max<size_t>(index, 1), "the pinned layer \"", layer.path,
            "\" does not come after its parent");
  }
  return run;
}

/// Goes before the parser, which would first build all of it.
void check_nesting(std::string_view text) {
  std::vector<int> keys;
  bool is_in_text = false;
  for (size_t index = 0; index < text.size(); ++index) {
    const char letter = text[index];
    if (letter == '"') is_in_text = !is_in_text;
    if (is_in_text) {
      if (letter == '\\') ++index;
    } else if (letter == '{' || letter == '[') {
      keys.push_back(0);
      require(std::ssize(keys) <= kDeepestWorkspaceNesting, "it nests deeper than ", kDeepestWorkspaceNesting,
              " levels");
    } else if ((letter == '}' || letter == ']') && !keys.empty()) {
      keys.pop_back();
    } else if (letter == ':' && !keys.empty()) {
      require(++keys.back() <= kMostKeys, "an object has more than ", kMostKeys, " fields");
    }
  }
}

Json parse_json(std::string_view text) {
  require(!text.empty(), "it is empty");
  check_nesting(text);
  try {
    return Json::parse(text);
  } catch (const Json::parse_error& error) {
    require(error.byte <= text.size(), "it is cut short");
    fail("line ", std::ranges::count(text.substr(0, error.byte - 1), '\n') + 1, " is not valid JSON");
  } catch (const Json::exception&) {
    fail("it holds a number that is out of range");
  }
}

void check_size(uintmax_t bytes, const std::string& path) {
  require(std::cmp_less_equal(bytes, kMostWorkspaceBytes), "The workspace ", path, " is over the limit of ",
          kMostWorkspaceBytes >> 20U, " MiB; remove some of its pinned runs.");
}

std::string first_bytes(const std::string& path, size_t count) {
  std::ifstream file(path, std::ios::binary);
  require(file.is_open(), "Cannot read the workspace ", path, ": ", std::strerror(errno),
          "; check its permissions.");
  std::string text(count, '\0');
  text.resize(file.read(text.data(), std::ssize(text)).gcount());
  return text;
}

bool skip(std::string_view& text, std::string_view token) {
  text.remove_prefix(std::min(text.find_first_not_of(kBlanks), text.size()));
  if (!text.starts_with(token)) return false;
  text.remove_prefix(token.size());
  return true;
}

}  // namespace

std::vector<NamedFile> files_named(const Workspace& workspace) {
  std::vector<NamedFile> files = files_read(workspace.options);
  for (const std::string& library : workspace.unconfirmed_libraries)
    files.push_back({"the op library", library});
  return files;
}

bool is_workspace(const std::string& path) {
  std::error_code error;
  if (!fs::is_regular_file(path, error) || !std::ifstream(path).is_open()) return false;
  const std::string head = first_bytes(path, std::min<uintmax_t>(fs::file_size(path, error), kSniffedBytes));
  std::string_view text = head;
  skip(text, kByteOrderMark);
  // Where the mark itself is what was lost, the name is all that is left to go by.
  const bool has_the_name = path.ends_with(kWorkspaceExtension);
  if (!skip(text, "{")) return text.empty() && has_the_name;
  const auto has_field = [text](std::string_view key, std::string_view value) {
    std::string_view rest = text.substr(std::min(text.find(key), text.size()));
    return skip(rest, key) && skip(rest, ":") && skip(rest, value);
  };
  return has_the_name || has_field(R"("application")", R"("spanlight")") ||
         (has_field(R"("format")", "") && has_field(R"("model")", "\""));
}

Workspace parse_workspace(std::string_view text, const std::string& path) {
  check_size(text.size(), path);
  uint64_t format = 0;
  try {
    const Json json = parse_json(text);
    require(json.is_object(), "it is not a JSON object");
    Fields fields(json, "workspace");
    format = fields.count("format", INT32_MAX).value_or(0);
    require(format > 0, "it gives no \"format\"");
    if (format <= kWorkspaceFormat) {
      const RelativePaths paths(path);
      Workspace workspace{.options = read_options(fields, paths)};
      workspace.unconfirmed_libraries = std::exchange(workspace.options.op_libraries, {});
      workspace.unconfirmed_machine = machine_of(workspace.options);
      workspace.options = on_machine(workspace.options, {});
      workspace.threads = static_cast<int>(fields.count("threads", kMostThreads).value_or(0));
      read_view({fields["view"], "view"}, workspace);
      for (Fields& run : fields.objects("pinned_runs"))
        workspace.pinned_runs.push_back(read_pinned_run(run, paths));
      fields.read("tuning", workspace.tuning, "the report of a search");
      fields.read("pytorch", workspace.torch_record, "a record of PyTorch's time");
      workspace.notes = read_notes(fields);
      return workspace;
    }
  } catch (const Error& error) {
    fail("The workspace ", path, " is damaged, as ", error.what(),
         "; mend it in an editor, or open the model itself.");
  }
  fail("The workspace ", path, " has format ", format, ", and this Spanlight reads up to ", kWorkspaceFormat,
       "; update Spanlight, or open the model itself.");
}

std::string workspace_text(const Workspace& workspace, const std::string& path) {
  ModelOptions options = workspace.options;
  if (machine_of(options).is_local()) options = on_machine(options, workspace.unconfirmed_machine);
  const RelativePaths paths = RelativePaths(path).with_host(!machine_of(options).is_local());
  for (const std::string& library : workspace.unconfirmed_libraries) {
    if (std::ranges::count(options.op_libraries, library) == 0) options.op_libraries.push_back(library);
  }
  Json runs = Json::array();
  int format = std::max(format_for(options), workspace.notes.empty() ? 1 : kFormatOfNotes);
  for (const PinnedRun& run : workspace.pinned_runs) {
    runs.push_back(pinned_run_json(run, paths));
    format = std::max(format, format_for(run.options));
  }
  Json json{{"application", "spanlight"},
            {"format", format},
            {"model", paths.stored(options.path)},
            {"options", options_json(options, paths)},
            {"threads", workspace.threads},
            {"view", view_json(workspace)},
            {"pinned_runs", runs}};
  // An earlier release passes over these fields, so they need no newer format.
  if (workspace.tuning) json["tuning"] = *workspace.tuning;
  if (workspace.torch_record) json["pytorch"] = *workspace.torch_record;
  for (const auto& [scope, note] : workspace.notes)
    json["notes"].push_back(Json{{"scope", scope}, {"text", note}});
  std::string text = dump(json, 2) + '\n';
  check_size(text.size(), path);
  return text;
}

Workspace read_workspace(const std::string& path) {
  std::error_code error;
  const uintmax_t bytes = fs::file_size(path, error);
  require(!error, "Cannot read the workspace ", path, ": ", error.message(), "; check the path.");
  check_size(bytes, path);
  return parse_workspace(first_bytes(path, bytes), path);
}

void write_workspace(const Workspace& workspace, const std::string& path) {
  write_file(path, workspace_text(workspace, path));
}

}  // namespace spanlight
