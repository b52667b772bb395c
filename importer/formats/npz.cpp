#include "importer/formats/npz.h"

#include <zip.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <memory>
#include <utility>

#include "core/support/atomic_file.h"
#include "importer/formats/container/zip_archive.h"
#include "importer/formats/stored_view.h"

namespace spanlight {
namespace {

using formats::Bytes;
using formats::Cursor;
using formats::damaged;
using Source = std::unique_ptr<zip_source_t, decltype(&zip_source_free)>;

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr auto kTypeCodes = std::to_array<std::pair<std::string_view, DType>>({
    {"b1", DType::Bool},
    {"u1", DType::UInt8},
    {"i1", DType::Int8},
    {"i2", DType::Int16},
    {"i4", DType::Int32},
    {"i8", DType::Int64},
    {"u2", DType::UInt16},
    {"u4", DType::UInt32},
    {"u8", DType::UInt64},
    {"f2", DType::Float16},
    {"f4", DType::Float32},
    {"f8", DType::Float64},
    {"c8", DType::Complex64},
    {"c16", DType::Complex128},
});

/// The header is a Python dictionary. Gives its text from the value of `key` on.
std::string_view header_field(std::string_view header, std::string_view key) {
  const size_t colon = header.find(':', header.find(key));
  const size_t start = colon == std::string_view::npos ? colon : header.find_first_not_of(' ', colon + 1);
  if (start == std::string_view::npos) damaged("an array's header lacks its ", key);
  return header.substr(start);
}

Shape parse_shape(std::string_view tuple) {
  Shape shape;
  for (const std::string& part : split(tuple.substr(1, tuple.find(')') - 1), ',')) {
    const size_t start = part.find_first_not_of(' ');
    if (start == std::string::npos) continue;
    std::from_chars(part.data() + start, part.data() + part.size(), shape.emplace_back(-1));
  }
  return shape;
}

/// `description` is like `<f4`: the byte order, then the type's code.
DType parse_type(const std::string& name, std::string_view description) {
  for (const auto& [code, dtype] : kTypeCodes) {
    if (!description.empty() && code == description.substr(1)) return dtype;
  }
  fail("The array '", name, "' holds objects, text or records. Save it as plain numbers.");
}

void swap_bytes(const Tensor& tensor) {
  const bool complex = tensor.type.dtype == DType::Complex64 || tensor.type.dtype == DType::Complex128;
  const int64_t width = size_of(tensor.type.dtype) / (complex ? 2 : 1);
  std::byte* const end = tensor.data.get() + tensor.type.bytes();
  for (std::byte* number = tensor.data.get(); number < end; number += width)
    std::reverse(number, number + width);
}

struct ArrayHeader {
  TensorType type;
  bool is_in_fortran_order = false;
  bool is_big_endian = false;
  /// Where the elements start.
  uint64_t size = 0;
};

ArrayHeader read_header(const std::string& name, std::string_view bytes) {
  Cursor cursor(bytes);
  if (cursor.take(kMagic.size()) != kMagic) damaged("'", name, "' is not a NumPy array");
  const bool first_version = cursor.take(2)[0] == 1;
  const std::string_view header = cursor.take(cursor.number(first_version ? 2 : 4));
  std::string_view description = header_field(header, "descr").substr(1);
  description = description.substr(0, description.find_first_of("'\""));
  return {
      formats::checked_type(name, parse_type(name, description), parse_shape(header_field(header, "shape"))),
      header_field(header, "fortran_order").starts_with("True"), description.starts_with('>'),
      cursor.position()};
}

Tensor read_array(const std::string& name, const Bytes& bytes) {
  const ArrayHeader header = read_header(name, bytes.view);
  formats::View view{header.type, header.type.strides()};
  if (header.is_in_fortran_order) {
    for (size_t axis = 0; axis < view.strides.size(); ++axis) {
      view.strides[axis] = axis == 0 ? 1 : view.strides[axis - 1] * view.type.shape[axis - 1];
    }
  }
  const Bytes data = bytes.slice(header.size, bytes.view.size() - header.size);
  // A copy, since the caller may write it, or replace the file.
  Tensor tensor = formats::stored_view(name, {name, data.view.size(), [&data] { return Bytes(data); }}, view)
                      ->load()
                      .clone();
  if (header.is_big_endian) swap_bytes(tensor);
  return tensor;
}

TensorType row_type(const TensorType& type) {
  return {type.dtype, {type.shape.begin() + 1, type.shape.end()}};
}

ArrayRows open_array(const std::string& path, const std::string& name, const formats::LazyBytes& bytes,
                     const formats::PieceReader& read_piece) {
  constexpr uint64_t kLongestHeader = 4096;
  std::string start(std::min(bytes.size, kLongestHeader), '\0');
  read_piece(0, std::as_writable_bytes(std::span(start)));
  const ArrayHeader header = read_header(name, start);
  if (header.is_in_fortran_order) {
    return {name, header.type, [whole = read_array(name, bytes.fetch())](int64_t row) {
              const TensorType type = row_type(whole.type);
              return Tensor{type, {whole.data, whole.data.get() + (row * type.bytes())}};
            }};
  }
  if (std::cmp_greater(header.type.bytes(), bytes.size - header.size)) damaged("'", name, "' is cut short");
  return {name, header.type, [path, header, read_piece](int64_t row) {
            Tensor tensor = Tensor::allocate(row_type(header.type));
            try {
              read_piece(header.size + (row * tensor.type.bytes()), tensor.elements<std::byte>());
            } catch (const formats::Damaged& damage) {
              formats::explain_damage(path, damage);
            }
            if (header.is_big_endian) swap_bytes(tensor);
            return tensor;
          }};
}

/// Throws where the file holds anything but arrays.
formats::ZipArchive archive_of_arrays(const std::string& path, const Bytes& file) {
  const std::string advice = cat("'", path, "' is not a NumPy archive. Write the arrays with numpy.savez.");
  require(formats::ZipArchive::recognises(file.view), advice);
  formats::ZipArchive archive(file);
  for (const std::string& member : archive.names()) require(member.ends_with(".npy"), advice);
  return archive;
}

std::string array_name(const std::string& member) { return member.substr(0, member.rfind('.')); }

std::string array_header(const NamedTensor& array) {
  const TensorType& type = array.tensor.type;
  const auto* code = std::ranges::find(kTypeCodes, type.dtype, &decltype(kTypeCodes)::value_type::second);
  require(code != kTypeCodes.end(), "'", array.name, "' cannot be saved, since NumPy has no ",
          torch_name(type.dtype), ".");
  require(same_arrangement(type, type.plain()), "'", array.name,
          "' cannot be saved, since it is not row-major.");
  std::string header = cat("{'descr': '<", code->first, "', 'fortran_order': False, 'shape': (");
  for (const int64_t size : type.shape) header += cat(size, ", ");
  header += ")}";
  // The elements start at a multiple of 64 bytes, after ten of magic, version and length.
  header.append(63 - (header.size() + 10) % 64, ' ');
  header += '\n';
  return cat(kMagic, '\1', '\0', static_cast<char>(header.size() & 0xFF),
             static_cast<char>(header.size() >> 8), header);
}

bool add_array(zip_t* archive, const NamedTensor& array, std::string& header) {
  const std::array<zip_buffer_fragment_t, 2> parts = {{
      {reinterpret_cast<zip_uint8_t*>(header.data()), header.size()},
      {reinterpret_cast<zip_uint8_t*>(array.tensor.data.get()),
       static_cast<zip_uint64_t>(array.tensor.type.bytes())},
  }};
  zip_source_t* source = zip_source_buffer_fragment(archive, parts.data(), parts.size(), 0);
  if (source == nullptr) return false;
  const zip_int64_t index = zip_file_add(archive, (array.name + ".npy").c_str(), source, ZIP_FL_ENC_UTF_8);
  if (index < 0) {
    zip_source_free(source);
    return false;
  }
  return zip_set_file_compression(archive, static_cast<zip_uint64_t>(index), ZIP_CM_STORE, 0) == 0;
}

bool copy(zip_source_t* source, AtomicFile& file) {
  if (zip_source_open(source) != 0) return false;
  std::string piece(size_t{1} << 20, '\0');
  for (;;) {
    const zip_int64_t count = zip_source_read(source, piece.data(), piece.size());
    if (count <= 0) return count == 0;
    file.write({piece.data(), static_cast<size_t>(count)});
  }
}

}  // namespace

std::vector<NamedTensor> read_arrays(const std::string& path) {
  const Bytes file = formats::map_file(path);
  try {
    if (file.view.starts_with(kMagic)) return {{"arr_0", read_array("arr_0", file)}};
    const formats::ZipArchive archive = archive_of_arrays(path, file);
    std::vector<NamedTensor> arrays;
    for (const std::string& member : archive.names()) {
      const std::string name = array_name(member);
      arrays.push_back({name, read_array(name, archive.member(member).fetch())});
    }
    return arrays;
  } catch (const formats::Damaged& damage) {
    formats::explain_damage(path, damage);
  }
}

std::vector<ArrayRows> open_arrays(const std::string& path) {
  const Bytes file = formats::map_file(path);
  try {
    if (file.view.starts_with(kMagic)) {
      const formats::LazyBytes whole{"arr_0", file.view.size(), [&file] { return Bytes(file); }};
      return {open_array(path, whole.name, whole, formats::pieces_of(file, file))};
    }
    const formats::ZipArchive archive = archive_of_arrays(path, file);
    std::vector<ArrayRows> arrays;
    for (const std::string& member : archive.names())
      arrays.push_back(open_array(path, array_name(member), archive.member(member), archive.pieces(member)));
    return arrays;
  } catch (const formats::Damaged& damage) {
    formats::explain_damage(path, damage);
  }
}

void write_npz(const std::string& path, const std::vector<NamedTensor>& arrays,
               const std::function<void()>& after_reading) {
  std::vector<std::string> headers(arrays.size());
  std::ranges::transform(arrays, headers.begin(), array_header);
  AtomicFile file(path);
  // libzip goes back to fill in each header, which a pipe does not allow, so it writes to memory.
  const Source packed(zip_source_buffer_create(nullptr, 0, 0, nullptr), &zip_source_free);
  std::unique_ptr<zip_t, decltype(&zip_discard)> archive(
      zip_open_from_source(packed.get(), ZIP_TRUNCATE, nullptr), &zip_discard);
  require(archive != nullptr, "'", path, "' cannot be written, for lack of memory.");
  zip_source_keep(packed.get());
  bool written = zip_set_archive_flag(archive.get(), ZIP_AFL_CREATE_OR_KEEP_FILE_FOR_EMPTY_ARCHIVE, 1) == 0;
  for (size_t index = 0; written && index < arrays.size(); ++index)
    written = add_array(archive.get(), arrays[index], headers[index]);
  if (!written || zip_close(archive.get()) != 0)
    fail("'", path, "' cannot be written: ", zip_strerror(archive.get()), ".");
  // Closing has freed it.
  std::ignore = archive.release();
  if (after_reading) after_reading();
  if (!copy(packed.get(), file))
    fail("'", path, "' cannot be written: ", zip_error_strerror(zip_source_error(packed.get())), ".");
  file.commit();
}

void write_npy(const std::string& path, const NamedTensor& array) {
  const std::string header = array_header(array);
  const std::span<const char> elements = array.tensor.elements<const char>();
  AtomicFile file(path);
  file.write(header);
  file.write({elements.data(), elements.size()});
  file.commit();
}

}  // namespace spanlight
