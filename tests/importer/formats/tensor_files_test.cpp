#include <gtest/gtest.h>
#include <unistd.h>

#include <cstdlib>
#include <random>

#include "importer/formats/npz.h"
#include "importer/formats/read_model.h"
#include "tests/importer/formats/listing.h"
#include "tests/importer/formats/made_files.h"
#include "tests/support/paths.h"

namespace spanlight::test {
namespace {

using Numbers = std::vector<double>;

std::string fixture(const std::string& name) { return cat(fixture_dir("tensor_files"), '/', name); }

Lines tensors_of(const SourceModel& model) {
  Lines lines;
  for (const Scope& scope : model.info.origins.scopes()) {
    for (const Parameter& parameter : scope.parameters)
      lines.push_back(cat(parameter.name, ": ", parameter.type));
  }
  return lines;
}

Lines spell(const std::vector<NamedTensor>& arrays) {
  Lines lines;
  for (const auto& [name, tensor] : arrays) {
    lines.push_back(cat(name, ": ", tensor.type));
    for (const double number : numbers_of(tensor)) lines.back() += cat(' ', number);
  }
  return lines;
}

TEST(Checkpoint, OpensAsATreeWithoutAGraph) {
  for (const char* name : {"state.pt", "legacy.pt", "protocol_5.pt"}) {
    SCOPED_TRACE(name);
    const SourceModel model = read_model(fixture(name), {});
    EXPECT_EQ(model.info.format, "state_dict");
    EXPECT_FALSE(model.body);
    EXPECT_EQ(tensors_of(model),
              (Lines{"0.weight: f32[2,3]", "0.bias: f32[2]", "1.weight: f32[2]", "1.bias: f32[2]",
                     "1.running_mean: f32[2]", "1.running_var: f32[2]", "1.num_batches_tracked: i64[]"}));
    EXPECT_EQ(numbers_of(weight_named(model, "0.weight").load()), (Numbers{0, 2, 4, 1, 3, 5}));
    EXPECT_EQ(model.info.problems.at(0).remedy, Remedy::Export);
    EXPECT_EQ(excerpt(problems_of(model).at(0), "spanlight export file.py:factory --weights"),
              "spanlight export file.py:factory --weights");
  }
}

TEST(Checkpoint, LooksIntoObjectsAndCallsNothing) {
  const SourceModel model = read_model(fixture("training.pt"), {});
  EXPECT_EQ(model.info.format, "checkpoint");
  EXPECT_EQ(tensors_of(model),
            (Lines{"model.0.weight: f32[2,3]", "model.0.bias: f32[2]", "optimizer.state.0.exp_avg: bf16[2,3]",
                   "ema.weight: f32[2,3]", "ema.bias: f32[2]", "loop.0: u16[2]"}));
  EXPECT_EQ(weight_named(model, "ema.weight").key, weight_named(model, "model.0.weight").key);
  EXPECT_TRUE(problems_of(model).at(1).ends_with("such as 'sparse'."));
  EXPECT_NE(access("pickle_was_run", F_OK), 0);
}

TEST(Safetensors, ListsLayersInNumericOrder) {
  const SourceModel model = read_model(fixture("model.safetensors"), {});
  EXPECT_EQ(tensors_of(model), (Lines{"layer.2.mask: bool[]", "layer.10.weight: f32[2]"}));
  EXPECT_EQ(numbers_of(weight_named(model, "layer.10.weight").load()), (Numbers{1.5, -2}));
  EXPECT_EQ(model.info.problems.at(0).remedy, Remedy::Export);
}

TEST(Safetensors, OpenAsOneTreeFromTheIndexOfTheirShards) {
  const SourceModel model = read_model(fixture("my model/model.safetensors.index.json"), {});
  EXPECT_EQ(tensors_of(model), (Lines{"h.2.weight: f32[1]", "h.10.weight: f32[1]"}));
  EXPECT_EQ(numbers_of(weight_named(model, "h.2.weight").load()), Numbers{1});
  EXPECT_NE(weight_named(model, "h.2.weight").key, weight_named(model, "h.10.weight").key);
  EXPECT_PRED2(matches_glob, "*the shard 'third.safetensors', which is missing*",
               error_of([] { read_model(fixture("my model/absent.index.json"), {}); }));
  EXPECT_PRED2(matches_glob, "*lists 'head' in the shard 'first.safetensors', which lacks it*",
               error_of([] { read_model(fixture("my model/stale.index.json"), {}); }));
}

TEST(HuggingFaceFolder, GetsTheCommandThatExportsIt) {
  const std::string command = cat("spanlight export 'hf:", fixture("my model"), "' -o model.pt2");
  for (const char* name : {"my model", "my model/config.json"})
    EXPECT_TRUE(error_of([&] { read_model(fixture(name), {}); }).ends_with(command)) << name;
  EXPECT_TRUE(problems_of(read_model(fixture("my model/first.safetensors"), {})).at(0).ends_with(command));
}

TEST(UnknownDtypes, AreShownAsBytesBesideTheOtherTensors) {
  const SourceModel packed = read_model(fixture("unknown.safetensors"), {});
  EXPECT_EQ(tensors_of(packed),
            (Lines{"packed: u8[2,2]", "layer.2.mask: bool[]", "layer.10.weight: f32[2]"}));
  EXPECT_TRUE(problems_of(packed).at(1).ends_with("such as 'packed' in F4."));
  const SourceModel saved = read_model(fixture("unknown.pt"), {});
  EXPECT_EQ(tensors_of(saved), (Lines{"plain: f32[1]", "scale: u8[2]"}));
  EXPECT_TRUE(problems_of(saved).at(1).ends_with("such as 'scale' in float8_e8m0fnu."));
}

TEST(Npz, ReadsEveryArrangement) {
  for (const char* name : {"stored.npz", "compressed.npz", "zip64.npz"}) {
    EXPECT_EQ(spell(read_arrays(fixture(name))),
              (Lines{"plain: f32[2,3] 0 1 2 3 4 5", "fortran: i16[2,3] 0 1 2 3 4 5",
                     "big: f64[2,3] 0 1 2 3 4 5", "scalar: bool[] 1", "empty: f16[0,3]"}))
        << name;
  }
  EXPECT_EQ(spell(read_arrays(fixture("single.npy"))), Lines{"arr_0: i64[2,3] 0 1 2 3 4 5"});
  EXPECT_EQ(error_of([] { read_arrays(fixture("text.npz")); }),
            "The array 'words' holds objects, text or records. Save it as plain numbers.");
  EXPECT_TRUE(error_of([] { read_arrays(fixture("state.pt")); }).ends_with("numpy.savez."));
}

TEST(Npz, WritesWhatNumPyReads) {
  const ScratchFile file("older content");
  const std::vector<NamedTensor> arrays = read_arrays(fixture("stored.npz"));
  write_npz(file.path(), arrays);
  EXPECT_EQ(spell(read_arrays(file.path())), spell(arrays));
  const std::string same =
      "import numpy as n, sys; a, b = map(n.load, sys.argv[1:]); sys.exit(not all(n.array_equal(a[k], b[k]) "
      "for k in a))";
  const std::string command =
      cat('\'', python_path(), "' -c '", same, "' '", fixture("stored.npz"), "' '", file.path(), '\'');
  EXPECT_EQ(std::system(command.c_str()), 0);  // NOLINT(bugprone-command-processor)
  write_npz(file.path(), {});
  EXPECT_TRUE(read_arrays(file.path()).empty());
}

TEST(Npy, HoldsOneArray) {
  const ScratchFile file("older content");
  for (NamedTensor array : read_arrays(fixture("stored.npz"))) {
    write_npy(file.path(), array);
    array.name = "arr_0";
    EXPECT_EQ(spell(read_arrays(file.path())), spell({array}));
  }
}

TEST(Npz, LeavesTheOldFileWhereItFails) {
  const ScratchFile file("older content");
  EXPECT_THROW(write_npz(file.path(), {{"half", Tensor::from_values(DType::BFloat16, {1}, {1})}}), Error);
  EXPECT_EQ(content_of(file.path()), "older content");
  EXPECT_THROW(write_npz(file.path() + "/inner.npz", {}), Error);
}

TEST(ReadModel, OpensOrRefusesAFileWithFlippedBytes) {
  const std::string exported = fixture_dir("exported_files");
  std::mt19937 random(11);
  for (const std::string& path :
       {exported + "/control.pt2", exported + "/effects.pt2", exported + "/layers_2_6.pt2",
        exported + "/deflated.pt2", fixture("training.pt"), fixture("legacy.pt"),
        fixture("model.safetensors")}) {
    const std::string whole = content_of(path);
    int refused = 0;
    for (int round = 0; round < 200; ++round) {
      std::string changed = whole;
      for (int flip = 0; flip < 3; ++flip)
        changed[random() % changed.size()] ^= static_cast<char>(1 << random() % 8);
      const ScratchFile file(changed);
      // Any other exception fails the test.
      try {
        for (const SourceValue& value : read_model(file.path(), {}).values) {
          if (value.weight) value.weight->load();
        }
      } catch (const Error&) {
        ++refused;
      }
    }
    EXPECT_GT(refused, 0) << path;
  }
}

}  // namespace
}  // namespace spanlight::test
