#include "tests/importer/formats/made_files.h"

#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <memory>

#include "importer/formats/container/zip_archive.h"

namespace spanlight::test {
namespace {

std::string little_endian(uint64_t number, int size) {
  std::string bytes;
  for (int index = 0; index < size; ++index) bytes += static_cast<char>(number >> (8 * index));
  return bytes;
}

}  // namespace

ScratchFile::ScratchFile(std::string_view content)
    : path_(std::filesystem::temp_directory_path() / "spanlight модель XXXXXX") {
  close(mkstemp(path_.data()));
  std::ofstream(path_, std::ios::binary) << content;
}

ScratchFile::~ScratchFile() { unlink(path_.c_str()); }

std::string content_of(const std::string& path) { return std::string(formats::map_file(path).view); }

formats::Bytes bytes_of(std::string_view content) {
  const auto copy = std::make_shared<std::vector<char>>(content.begin(), content.end());
  return {{copy->data(), copy->size()}, copy};
}

std::vector<ZipMember> members_of(const std::string& path) {
  const formats::ZipArchive archive(formats::map_file(path));
  std::vector<ZipMember> members;
  for (const std::string& name : archive.names())
    members.push_back({name, std::string(archive.read(name).view)});
  return members;
}

std::string zipped(const std::vector<ZipMember>& members) {
  constexpr uint64_t kVersion = 20;
  constexpr uint64_t kDeflate = 8;
  std::string file;
  std::string directory;
  for (const auto& [name, content, claimed_size] : members) {
    const std::string description =
        cat(little_endian(kVersion, 4), little_endian(claimed_size ? kDeflate : 0, 2), little_endian(0, 8),
            little_endian(content.size(), 4), little_endian(claimed_size.value_or(content.size()), 4),
            little_endian(name.size(), 4));
    directory += cat("PK\1\2", little_endian(kVersion, 2), description, std::string(10, '\0'),
                     little_endian(file.size(), 4), name);
    file += cat("PK\3\4", description, name);
    file += content;
  }
  const std::string count = little_endian(members.size(), 2);
  const std::string end = cat("PK\5\6", little_endian(0, 4), count, count, little_endian(directory.size(), 4),
                              little_endian(file.size(), 4), little_endian(0, 2));
  return std::move(file) + directory + end;
}

std::string chain_archive(const std::string& target, int length) {
  const auto name = [](int index) { return index == 0 ? "x" : cat('v', index); };
  const auto tensor = [&](int index) { return cat(R"({"as_tensor":{"name":")", name(index), "\"}}"); };
  std::vector<std::string> nodes;
  for (int index = 0; index < length; ++index) {
    nodes.push_back(cat(R"({"target":")", target, R"(","inputs":[{"name":"self","arg":)", tensor(index),
                        R"(}],"outputs":[)", tensor(index + 1), R"(],"metadata":{}})"));
  }
  const std::string program =
      cat(R"({"schema_version":{"major":8},"range_constraints":{},"graph_module":{"module_call_graph":[],)",
          R"("signature":{"input_specs":[{"user_input":{}}],"output_specs":[{"user_output":{}}]},)",
          R"("graph":{"tensor_values":{"x":{"dtype":7,"sizes":[{"as_int":2},{"as_int":2}],"strides":[],)",
          R"("storage_offset":{"as_int":0},"device":{"type":"cpu"}}},"inputs":[)", tensor(0),
          R"(],"outputs":[)", tensor(length), R"(],"nodes":[)", join(nodes, ","), "]}}}");
  return zipped({{"archive_format", "pt2"}, {"models/model.json", program}});
}

}  // namespace spanlight::test
