#include "importer/formats/read_model.h"

#include <algorithm>
#include <array>
#include <filesystem>

#include "importer/formats/checkpoint.h"
#include "importer/formats/container/zip_archive.h"
#include "importer/formats/pt2/reader.h"
#include "importer/formats/safetensors.h"
#include "importer/formats/tensor_tree.h"
#include "importer/formats/torch_save.h"

namespace spanlight {
namespace {

using formats::Bytes;
using formats::ZipArchive;

constexpr std::string_view kExportAdvice =
    "export the PyTorch model that it came from with `spanlight export`.";

/// A kind of file that people mistake for a model.
struct Mistake {
  size_t offset;
  std::string_view signature;
  std::string_view kind;
  std::string_view advice;
};

constexpr std::string_view kUnpackAdvice = "unpack it and open the model inside.";
constexpr auto kMistakes = std::to_array<Mistake>({
    {0, "version https://git-lfs", "a Git LFS pointer to a model",
     "fetch the model itself with `git lfs pull`."},
    {0, "GGUF", "a GGUF file, which holds no PyTorch graph", kExportAdvice},
    {0, "\x89HDF", "an HDF5 file, as Keras writes, which holds no PyTorch graph", kExportAdvice},
    {4, "TFL3", "a TensorFlow Lite model, which holds no PyTorch graph", kExportAdvice},
    {4, "ET12", "an ExecuTorch program, which no longer holds its PyTorch graph", kExportAdvice},
    {0, "\x93NUMPY", "a NumPy array, not a model", "give it with --inputs."},
    {0, "\x1f\x8b", "compressed with gzip", kUnpackAdvice},
    {0,
     "\xfd"
     "7zXZ",
     "compressed with xz", kUnpackAdvice},
    {0, "\x28\xb5\x2f\xfd", "compressed with zstd", kUnpackAdvice},
    {0, "7z\xbc\xaf", "a 7-Zip archive", kUnpackAdvice},
    {4, "PTMF", "a TorchScript file for mobile, which holds only bytecode", kExportAdvice},
    {257, "ustar", "a tar archive", kUnpackAdvice},
    {0,
     "\x7f"
     "ELF",
     "a compiled program or library, not a model", "give a library of custom ops with --load-ops."},
    {0, "\x80", "a plain Python pickle, which holds no graph", kExportAdvice},
});

/// An ONNX file has no magic number. It opens with protobuf field 1, a small version, and then another field.
bool is_onnx(std::string_view bytes) {
  constexpr std::string_view kNextFields = "\x12\x1a\x22\x28\x32\x3a\x42";
  return bytes.size() > 2 && bytes[0] == '\x08' && bytes[1] > 0 && bytes[1] < 32 &&
         kNextFields.find(bytes[2]) != std::string_view::npos;
}

bool is_web_page(std::string_view bytes) {
  const std::string_view head = bytes.substr(0, 1024);
  const size_t start = head.find_first_not_of(" \t\r\n\xef\xbb\xbf");
  return start != std::string_view::npos && head[start] == '<';
}

bool may_be_shard_index(std::string_view bytes) {
  const size_t start = bytes.find_first_not_of(" \t\r\n");
  return start != std::string_view::npos && bytes[start] == '{' &&
         bytes.find("\"weight_map\"") != std::string_view::npos;
}

[[noreturn]] void refuse(const std::string& path, std::string_view bytes) {
  for (const Mistake& mistake : kMistakes) {
    if (bytes.size() > mistake.offset && bytes.substr(mistake.offset).starts_with(mistake.signature)) {
      fail("'", path, "' is ", mistake.kind, "; ", mistake.advice);
    }
  }
  require(!is_onnx(bytes), "'", path, "' is an ONNX model, which no longer holds its PyTorch layers; ",
          kExportAdvice);
  require(!is_web_page(bytes), "'", path,
          "' is a web page, not a model; download it again from the link to the raw file.");
  require(!path.ends_with(".py"), "'", path,
          "' is Python source; make a model from it with: spanlight export ", path, ":factory -o model.pt2");
  fail("'", path,
       "' is not a model that Spanlight reads; open a torch.export (.pt2), TorchScript, checkpoint or "
       "safetensors file.");
}

void refuse_known_folder(const std::string& path) {
  std::error_code ignored;
  for (const char* part : {"archive_format", "serialized_exported_program.json"}) {
    require(!std::filesystem::exists(std::filesystem::path(path) / part, ignored), "'", path,
            "' is a folder that holds an unzipped .pt2; zip it again and open that file.");
  }
  const bool is_config = std::filesystem::path(path).filename() == "config.json";
  const std::string folder = is_config ? std::filesystem::path(path).parent_path().string() : path;
  require(path.empty() || !formats::is_transformers_folder(folder), "'", path, "' is the ",
          is_config ? "configuration" : "folder",
          " of a Hugging Face model, which holds no graph; make one with: ",
          formats::transformers_command(folder));
}

SourceModel read_archive(const Bytes& file, const std::string& path, const ReadOptions& options) {
  const ZipArchive archive(file);
  if (formats::is_pt2(archive)) {
    SourceModel model = formats::read_pt2(archive, path, options.program);
    // The weights keep the file mapped, and with it the program's JSON, which is not read again.
    formats::release_pages(file);
    return model;
  }
  if (archive.contains("constants.pkl")) {
    require(options.torchscript != nullptr, "'", path,
            "' is TorchScript, which cannot be read without LibTorch.");
    return options.torchscript(path);
  }
  if (archive.contains("data.pkl")) return formats::read_checkpoint(file, path);
  const auto any_member = [&archive](std::string_view ending) {
    return std::ranges::any_of(archive.names(),
                               [ending](const std::string& name) { return name.ends_with(ending); });
  };
  require(!any_member(".npy"), "'", path, "' is a NumPy archive, not a model; give it with --inputs.");
  require(!any_member("extern_modules"), "'", path,
          "' is a torch.package, which holds Python code and no graph; ", kExportAdvice);
  fail("'", path, "' is a zip archive that PyTorch did not write; ", kUnpackAdvice);
}

}  // namespace

SourceModel read_model(const std::string& path, const ReadOptions& options) {
  refuse_known_folder(path);
  const Bytes file = formats::map_file(path);
  try {
    if (ZipArchive::recognises(file.view)) return read_archive(file, path, options);
    if (formats::TorchSave::is_legacy(file.view)) return formats::read_checkpoint(file, path);
    if (formats::is_safetensors(file.view)) return formats::read_safetensors(file, path);
    if (may_be_shard_index(file.view)) {
      const formats::JsonDocument index(file);
      if (const auto* weight_map = index.root().find("weight_map"))
        return formats::read_shards(*weight_map, path);
    }
  } catch (const formats::Damaged& damage) {
    formats::explain_damage(path, damage);
  }
  if (std::string_view("PK\3\4").starts_with(file.view))
    formats::explain_damage(path, formats::Damaged("it was cut short"));
  refuse(path, file.view);
}

}  // namespace spanlight
