#include "core/support/file_identity.h"

#include <fcntl.h>
#include <gmock/gmock.h>

#include "core/support/file_stamps.h"
#include "tests/support/error_of.h"
#include "tests/support/scratch_folder.h"

namespace spanlight::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

class FileIdentity : public testing::Test {
 protected:
  FileIdentity() {
    fs::create_directories(folder.path("outer/inner"));
    fs::create_directory_symlink("outer/inner", folder.path("shortcut"));
    fs::create_directory_symlink(".", folder.path("here"));
  }

  /// Paths to `name` in the folder, whether or not it exists.
  std::vector<std::string> spellings(const std::string& name) const {
    fs::create_symlink(name, folder.path("link"));
    fs::create_symlink(folder.path("link"), folder.path("outer/link to link"));
    return {folder.path(name),
            folder.path("./" + name),
            folder.path("/outer/../" + name),
            folder.path("shortcut/../../" + name),
            folder.path("here/here/" + name),
            folder.path("link"),
            folder.path("outer/link to link"),
            (fs::relative(folder.root()) / name).string()};
  }

  ScratchFolder folder;
  const std::string model = folder.write("model", "weights");
};

TEST_F(FileIdentity, RefusesAFileInUseUnderAnySpelling) {
  std::vector<std::string> paths = spellings("model");
  paths.push_back(folder.path("hard"));
  fs::create_hard_link(model, paths.back());
  for (const std::string& output : paths) {
    for (const std::string& input : paths) {
      EXPECT_THAT(error_of([&] { require_separate_outputs({{"--csv", output}}, {{"the model", input}}); }),
                  HasSubstr(cat("'", output, "' is the model itself")));
    }
  }
}

TEST_F(FileIdentity, RefusesTwoSpellingsOfAFileThatDoesNotExistYet) {
  const std::vector<std::string> paths = spellings("new/file");
  for (const std::string& first : paths) {
    for (const std::string& second : paths) {
      EXPECT_THAT(error_of([&] { require_separate_outputs({{"--csv", first}, {"--trace", second}}, {}); }),
                  HasSubstr("One file would get both --csv"))
          << first << " and " << second;
    }
  }
}

TEST_F(FileIdentity, TellsApartFilesThatAreOnlySpeltOrFilledAlike) {
  const std::vector<NamedFile> outputs{{"a copy", folder.copy(model, "copy")},
                                       {"in outer", folder.path("shortcut/../model")},
                                       {"in inner", folder.path("shortcut/model")},
                                       {"none", ""},
                                       {"none again", ""}};
  EXPECT_NO_THROW(require_separate_outputs(outputs, {{"the model", model}, {"the workspace", ""}}));
}

TEST_F(FileIdentity, LetsOutputsShareADeviceOrAnOpenFileThatNoneReplaces) {
  const int descriptor = open(model.c_str(), O_WRONLY | O_APPEND);
  const NamedFile stream{"a stream", cat("/dev/fd/", descriptor)};
  const NamedFile nowhere{"a device", "/dev/null"};
  EXPECT_NO_THROW(require_separate_outputs({stream, nowhere, stream, nowhere}, {nowhere}));
  EXPECT_THROW(require_separate_outputs({stream, {"--csv", model}}, {}), Error);
  EXPECT_THROW(require_separate_outputs({stream}, {{"the model", model}}), Error);
  close(descriptor);
}

TEST(FileStamps, ChangeWithARewriteThatKeepsSizeAndDateButNotWithAReading) {
  const ScratchFolder folder;
  const std::string path = folder.write("model", "old");
  const fs::file_time_type date = fs::last_write_time(path);
  const FileStamps stamps = file_stamps({{"the model", path}});
  EXPECT_EQ(folder.read("model"), "old");
  EXPECT_TRUE(changed_since(stamps).empty());
  fs::create_hard_link(path, folder.path("backup"));
  EXPECT_TRUE(changed_since(stamps).empty());
  fs::remove(folder.path("backup"));
  // A file system's clock may tick only now and then.
  while (fs::last_write_time(folder.write("model", "new")) == date) {
  }
  fs::last_write_time(path, date);
  EXPECT_FALSE(changed_since(stamps).at(path).is_missing());
  fs::remove(path);
  EXPECT_TRUE(changed_since(stamps).at(path).is_missing());
}

}  // namespace
}  // namespace spanlight::test
