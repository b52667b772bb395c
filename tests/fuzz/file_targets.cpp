// Mutates the files that the tests read, each at the level of one reader.
#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <fstream>

#include "core/workspace/workspace.h"
#include "importer/convert.h"
#include "importer/formats/checkpoint.h"
#include "importer/formats/npz.h"
#include "importer/formats/pt2/reader.h"
#include "importer/formats/read_model.h"
#include "importer/formats/safetensors.h"
#include "tests/fuzz/targets.h"
#include "tests/importer/formats/made_files.h"
#include "tests/support/paths.h"

namespace spanlight::fuzz {
namespace {

using test::ZipMember;
using Archive = std::vector<ZipMember>;
using Paths = std::vector<std::string>;
using Mutation = void (*)(std::string&, Random&);

Paths fixtures(const std::string& script, std::string_view names) {
  Paths paths;
  for (const std::string& name : split(names, ' '))
    paths.push_back(cat(test::fixture_dir(script), '/', name));
  return paths;
}

template <typename Seed>
std::vector<Seed> read_all(const Paths& paths, Seed (*read)(const std::string&)) {
  std::vector<Seed> seeds(paths.size());
  std::ranges::transform(paths, seeds.begin(), read);
  return seeds;
}

std::string mutated(std::string bytes, Mutation mutate, Case& fuzzed) {
  for (bool more = true; more; more = fuzzed.random.one_in(2)) mutate(bytes, fuzzed.random);
  return bytes;
}

/// Leaves the input where a debugger can be given it.
std::string shown(std::string bytes, const Case& fuzzed) {
  if (!fuzzed.is_shown) return bytes;
  const std::string path = test::bin_dir() + "/../fuzz_case";
  std::ofstream(path, std::ios::binary) << bytes;
  std::printf("The input is in %s\n", path.c_str());
  return bytes;
}

/// Mutates one of the members whose names have this ending.
std::string with_mutated(Archive archive, std::string_view ending, Mutation mutate, Case& fuzzed) {
  std::vector<ZipMember*> fitting;
  for (ZipMember& member : archive) {
    if (member.name.ends_with(ending)) fitting.push_back(&member);
  }
  std::string& content = fuzzed.random.among(fitting)->content;
  content = mutated(content, mutate, fuzzed);
  return shown(test::zipped(archive), fuzzed);
}

void use(const SourceModel& model) {
  constexpr int64_t kMostElements = 1 << 16;
  for (const SourceValue& value : model.values) {
    if (value.weight && value.weight->type.elements() < kMostElements) value.weight->load().clone();
  }
  if (model.body) convert_examples(model);
}

void mutate_anywhere(std::string& bytes, Random& random) { mutate_bytes(bytes, random); }

/// Aims at a zip archive's own records, which are a small part of it.
void mutate_records(std::string& bytes, Random& random) {
  constexpr size_t kRecordSize = 60;
  const size_t record = bytes.find(
      "PK", random.one_in(2) ? random.below(bytes.size()) : bytes.find("PK\1\2") + random.below(1000));
  if (record == std::string::npos || random.one_in(10)) {
    mutate_bytes(bytes, random);
    return;
  }
  std::string fields = bytes.substr(record, kRecordSize);
  mutate_bytes(fields, random, true);
  bytes.replace(record, fields.size(), fields);
}

Target archives() {
  const auto models =
      read_all(fixtures("exported_files", "dynamic.pt2 deflated.pt2 views_2_6.pt2"), test::content_of);
  const auto arrays = read_all(fixtures("tensor_files", "compressed.npz zip64.npz"), test::content_of);
  return {"archive", [=](Case& fuzzed) {
            const bool is_model = fuzzed.random.one_in(3);
            const test::ScratchFile file(shown(
                mutated(fuzzed.random.among(is_model ? models : arrays), mutate_records, fuzzed), fuzzed));
            if (is_model) {
              use(read_model(file.path(), {}));
            } else {
              read_arrays(file.path());
            }
          }};
}

Target graphs() {
  const auto seeds =
      read_all(fixtures("exported_files",
                        "control.pt2 dynamic.pt2 effects.pt2 keywords.pt2 views.pt2 wrapped.pt2 meta.pt2"),
               test::members_of);
  return {"graph", [=](Case& fuzzed) {
            const char* ending = fuzzed.random.one_in(6) ? "config.json" : "model.json";
            const std::string file = with_mutated(fuzzed.random.among(seeds), ending, mutate_json, fuzzed);
            use(formats::read_pt2(formats::ZipArchive(test::bytes_of(file)), "fuzzed", ""));
          }};
}

Target pickles() {
  const auto seeds =
      read_all(fixtures("tensor_files", "state.pt training.pt module.pt protocol_5.pt"), test::members_of);
  const std::string legacy = test::content_of(fixtures("tensor_files", "legacy.pt")[0]);
  return {"pickle", [=](Case& fuzzed) {
            const std::string file =
                fuzzed.random.one_in(4)
                    ? shown(mutated(legacy, mutate_pickle, fuzzed), fuzzed)
                    : with_mutated(fuzzed.random.among(seeds), "data.pkl", mutate_pickle, fuzzed);
            use(formats::read_checkpoint(test::bytes_of(file), "fuzzed"));
          }};
}

Target arrays() {
  const Archive seeds = test::members_of(fixtures("tensor_files", "stored.npz")[0]);
  return {"npy", [=](Case& fuzzed) {
            const std::string bytes = mutated(fuzzed.random.among(seeds).content, mutate_anywhere, fuzzed);
            read_arrays(test::ScratchFile(shown(bytes, fuzzed)).path());
          }};
}

Target safetensors() {
  const std::string seed = test::content_of(fixtures("tensor_files", "model.safetensors")[0]);
  const uint64_t header_size = formats::Cursor(seed).number(8);
  return {"safetensors", [=](Case& fuzzed) {
            const std::string header = mutated(seed.substr(8, header_size), mutate_json, fuzzed);
            const int64_t size =
                fuzzed.random.one_in(20) ? fuzzed.random.telling_number() : std::ssize(header);
            const std::string file = cat(std::string_view(reinterpret_cast<const char*>(&size), 8), header,
                                         seed.substr(8 + header_size));
            use(formats::read_safetensors(test::bytes_of(shown(file, fuzzed)), "fuzzed"));
          }};
}

Target workspaces() {
  const std::string seed = test::content_of(test::source_dir() + "/tests/core/workspaces/format_1.spanlight");
  return {"workspace", [=](Case& fuzzed) {
            const std::string path = "/folder/fuzzed.spanlight";
            // Whatever was read must be possible to save.
            workspace_text(parse_workspace(shown(mutated(seed, mutate_json, fuzzed), fuzzed), path), path);
          }};
}

}  // namespace

void convert_examples(const SourceModel& model) {
  ConvertOptions options;
  for (const Port& input : model.info.inputs)
    options.inputs.push_back({.type = input.type.value_or(TensorType())});
  convert(model, options);
}

std::vector<Target> file_targets() {
  return {archives(), graphs(), pickles(), arrays(), safetensors(), workspaces()};
}

}  // namespace spanlight::fuzz
