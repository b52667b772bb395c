// The table of options, and the names of devices and backends in them.
#include <gtest/gtest.h>

#include <map>
#include <set>

#include "core/options/table.h"
#include "core/options/values.h"
#include "core/protocol/messages.h"
#include "core/support/error.h"
#include "core/support/shell_words.h"
#include "core/workspace/workspace.h"
#include "tests/support/error_of.h"

namespace spanlight::test {
namespace {

using Texts = std::vector<std::string>;

constexpr const char* kModel = "/nowhere/net.pt2";

/// A value that is not the default. Most rows take any number or text; those with a syntax are listed.
OptionTexts example_for(const Option& option) {
  const std::map<std::string_view, OptionTexts> with_syntax{
      {"shapes", {"x=1x3:int64", "2x2"}},
      {"input_files", {"x=/nowhere/a=b.npy", "/nowhere/next.npy"}},
      {"device", {"cuda:1/constant"}},
      {"placements", {"head=cpu:0", "a=b=opencl:2"}},
      {"offloads", {"dnnl", "blocks.*=libtorch"}},
      {"precisions", {"int8", "blocks.*=bfloat16"}}};
  if (with_syntax.contains(option.key)) return with_syntax.at(option.key);
  if (option.field.kind == OptionField::Kind::Switch) return {"on"};
  if (option.field.kind == OptionField::Kind::Number) return {cat(option.field.most - 1)};
  return option.field.is_list() ? OptionTexts{"/nowhere/one", "/nowhere/two"} : OptionTexts{"/nowhere/one"};
}

ModelOptions with_only(const Option& option) {
  ModelOptions options{.path = kModel};
  option.field.set(options, example_for(option));
  return options;
}

std::vector<BackendInfo> some_backends() {
  return {{kCpu, kNative, "CPU"},
          {kCpu, Backend("dnnl"), "oneDNN"},
          {DeviceKind("cuda"), kNative, "CUDA", {"constant"}},
          {kCpu, kLibTorch, "LibTorch"}};
}

TEST(OptionTable, EachRowHasAKeyAFlagAndAFieldOfItsOwn) {
  std::set<std::string_view> names;
  for (const Option& option : option_table()) {
    SCOPED_TRACE(option.key);
    EXPECT_TRUE(names.insert(option.key).second);
    EXPECT_TRUE(option.flag.empty() || (names.insert(option.flag).second && !option.help.empty()));
    const ModelOptions options = with_only(option);
    EXPECT_EQ(option.field.get(options), example_for(option));
    for (const Option& other : option_table())
      EXPECT_EQ(other.field.get(options) != other.field.get({}), &other == &option) << other.key;
  }
}

TEST(OptionTable, EachRowSurvivesTheProtocol) {
  for (const Option& option : option_table()) {
    const ModelOptions options = with_only(option);
    const Request received = decode_request(encode(Request{1, OpenRequest{options}}));
    EXPECT_TRUE(std::get<OpenRequest>(received.body).model == options) << option.key;
  }
}

TEST(OptionTable, EachRowSurvivesAWorkspace) {
  const std::string place = "/nowhere/studies/a.spanlight";
  for (const Option& option : option_table()) {
    const ModelOptions options = with_only(option);
    Workspace read = parse_workspace(workspace_text({.options = options}, place), place);
    EXPECT_TRUE(read.options.op_libraries.empty());
    EXPECT_TRUE(machine_of(read.options).is_local());
    read.options.op_libraries = read.unconfirmed_libraries;
    read.options = on_machine(read.options, read.unconfirmed_machine);
    EXPECT_TRUE(read.options == options) << option.key;
  }
}

TEST(OptionTable, AChangeAffectsOnlyTheStepOfItsRow) {
  using enum Affects;
  const ModelOptions plain{.path = kModel};
  for (const Option& option : option_table()) {
    const ModelOptions changed = with_only(option);
    for (const Affects step : {Reading, Inputs, Conversion, Lowering}) {
      EXPECT_EQ(agree_on(step, plain, changed), step != option.affects) << option.key;
      EXPECT_TRUE(with_options_of(step, plain, changed) == (step == option.affects ? changed : plain))
          << option.key;
    }
  }
  EXPECT_FALSE(agree_on(Inputs, {}, {.seed = 0}));
  EXPECT_FALSE(agree_on(Conversion, {}, {.treat_as_eval = true}));
  EXPECT_FALSE(agree_on(Reading, {}, {.program = "decode"}));
  EXPECT_FALSE(agree_on(Lowering, {}, {.optimization = 0}));
}

TEST(OptionTable, MergingKeepsWhatOnlyOneSideGives) {
  const ModelOptions plain{.path = kModel};
  for (const Option& option : option_table()) {
    const ModelOptions changed = with_only(option);
    EXPECT_TRUE(merged(changed, plain, {}) == changed) << option.key;
    EXPECT_TRUE(merged(plain, changed, {}) == changed) << option.key;
  }
}

TEST(OptionTable, EachPathCanBeReplacedAndKeepsItsInput) {
  for (const Option& option : option_table()) {
    const ModelOptions options = with_only(option);
    const ModelOptions moved = with_paths(options, [](const std::string& path) { return "/there" + path; });
    const std::vector<NamedFile> before = files_read(options);
    const std::vector<NamedFile> after = files_read(moved);
    ASSERT_EQ(after.size(), before.size());
    for (size_t index = 0; index < after.size(); ++index)
      EXPECT_EQ(after[index].path, "/there" + before[index].path);
    EXPECT_TRUE(with_paths(moved, [](const std::string& path) { return path.substr(6); }) == options)
        << option.key;
  }
}

TEST(ShellWords, QuotesGroupAndNothingIsExpanded) {
  const std::vector<std::string> words{"srun", "a b", "", "it's", "$x;*", "\"\\n", "~"};
  EXPECT_EQ(split_words(R"(  srun a\ b '' "it's" $x';*' "\"\n"	~)"), words);
  std::string command;
  for (const std::string& word : words) command += shell_quoted(word) + ' ';
  EXPECT_EQ(split_words(command), words);
  EXPECT_THROW(split_words("srun 'open"), Error);
  EXPECT_THROW(parse_launcher("srun\nrm"), Error);
  EXPECT_THROW(parse_launcher("-a name"), Error);
  for (const char* host : {"me@corp@gpu-1.lab", "ssh://me@[::1]:2222", "fe80::1%eth0"})
    EXPECT_EQ(parse_host(host), host);
}

TEST(OptionTable, ATypedValueFollowsAListAndReplacesAnyOther) {
  const OffloadRule first = parse_offload_rule("dnnl");
  const OffloadRule second = parse_offload_rule("head=native");
  const ModelOptions saved{.device = parse_device("cuda:0"), .offloads = {first}, .optimization = 0};
  const ModelOptions typed{.offloads = {second}, .optimization = 1};
  const ModelOptions both{.device = saved.device, .offloads = {first, second}, .optimization = 1};
  EXPECT_TRUE(merged(saved, typed, {}) == both);
  // A default counts only where it was typed.
  EXPECT_TRUE(merged(saved, {}, {"device", "optimization"}) == ModelOptions{.offloads = {first}});
}

TEST(OptionTable, TypedInputsDropTheSavedOnesThatTheyContradict) {
  const ModelOptions saved{.inputs_path = "all.npz", .shapes = {"x=1"}, .input_files = {"y=y.npy"}};
  const auto expect_merged = [&](const ModelOptions& typed, const ModelOptions& wanted) {
    EXPECT_TRUE(merged(saved, typed, {}) == wanted);
  };
  expect_merged({.inputs_path = "new.npz"}, {.inputs_path = "new.npz"});
  expect_merged({.seed = 3}, {.shapes = {"x=1"}, .seed = 3});
  expect_merged({.shapes = {"y=2"}}, {.shapes = {"x=1", "y=2"}});
  expect_merged({.shapes = {"2x2"}}, {.shapes = {"2x2"}});
}

TEST(OptionTable, ShowsTheFormOfAValueThatItCannotRead) {
  const auto refusal = [](std::string_view key, const std::string& text) {
    ModelOptions options;
    return error_of(
        [&] { std::ranges::find(option_table(), key, &Option::key)->field.set(options, {text}); });
  };
  EXPECT_EQ(refusal("optimization", "3"), "'3' is not a level. The levels are 0, 1 and 2.");
  EXPECT_TRUE(refusal("seed", "-1").starts_with("'-1' is not a seed."));
  ModelOptions options;
  const Option& shapes = *std::ranges::find(option_table(), "shapes", &Option::key);
  EXPECT_TRUE(error_of([&] { shapes.take_flag(options, {"x=1x"}); }).starts_with("'x=1x' is not a shape."));
  shapes.field.set(options, {"x=1x"});
  EXPECT_EQ(options.shapes, OptionTexts{"x=1x"}) << "A workspace that holds it must still open.";
  EXPECT_TRUE(refusal("placements", "head").starts_with("'head' is not a rule."));
}

TEST(OptionTable, ChecksTheNamesOfDevicesAndBackends) {
  const auto refusal = [](const ModelOptions& options) {
    return error_of([&] { check_names(options, some_backends()); });
  };
  EXPECT_EQ(refusal({.placements = {parse_placement_rule("a=b=cuda:3/constant")},
                     .offloads = {parse_offload_rule("dnnl"), parse_offload_rule("a=libtorch")}}),
            "(no error)");
  EXPECT_TRUE(refusal({.device = parse_device("tpu")}).starts_with("'tpu:0' is not a device."));
  EXPECT_TRUE(
      refusal({.placements = {parse_placement_rule("a=tpu:1")}}).starts_with("'tpu:1' is not a device."));
  EXPECT_TRUE(refusal({.offloads = {parse_offload_rule("a=mkl")}}).starts_with("'mkl' is not a backend."));
}

TEST(OptionTable, ListsTheFilesThatItsOptionsRead) {
  const ModelOptions options{
      .path = "m.pt2", .inputs_path = "a.npz", .op_libraries = {"x=1.so"}, .input_files = {"x=b.npy"}};
  Texts paths;
  for (const NamedFile& file : files_read(options)) paths.push_back(file.path);
  EXPECT_EQ(paths, (Texts{"m.pt2", "a.npz", "b.npy", "x=1.so"}));
}

TEST(BackendInfo, ListsEachKindAndBackendOnce) {
  const std::vector<BackendInfo> all = some_backends();
  EXPECT_TRUE(device_kinds(all) == (std::vector{kCpu, DeviceKind("cuda")}));
  EXPECT_TRUE(backend_names(all) == (std::vector{kNative, Backend("dnnl"), kLibTorch}));
  EXPECT_EQ(find_backend(all, kCpu, Backend("dnnl")), &all[1]);
  EXPECT_EQ(find_backend(all, DeviceKind("cuda"), Backend("dnnl")), nullptr);
}

TEST(BackendInfo, ReadsOnlyTheDevicesThatItLists) {
  const std::vector<BackendInfo> all = some_backends();
  EXPECT_EQ(spelling(parse_device("CUDA/Constant", all)), "cuda:0/constant");
  EXPECT_EQ(spelling(parse_device("cpu:0/global", all)), "cpu:0");
  for (const char* wrong : {"gpu", "opencl:0", "cpu:", "cpu:-1", "cpu:0:1", "cuda:0/", ""}) {
    EXPECT_EQ(error_of([&] { parse_device(wrong, all); }),
              cat("'", wrong, "' is not a device. Devices are written cpu:0 or cuda:0."));
  }
  for (const char* wrong : {"cpu:0/constant", "cuda:0/texture"})
    EXPECT_NE(error_of([&] { parse_device(wrong, all); }).find("is not a memory scope"), std::string::npos)
        << wrong;
}

TEST(BackendInfo, ReadsOnlyTheBackendsThatItLists) {
  const std::vector<BackendInfo> all = some_backends();
  EXPECT_TRUE(parse_backend("LibTorch", all) == kLibTorch);
  for (const char* wrong : {"mkl", "a name that is far too long", ""}) {
    EXPECT_EQ(error_of([&] { parse_backend(wrong, all); }),
              cat("'", wrong, "' is not a backend. The backends are native, dnnl and libtorch."));
  }
}

}  // namespace
}  // namespace spanlight::test
