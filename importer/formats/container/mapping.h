// Tells the bytes of a mapped file from those on the heap, so that their pages can be given back.
#pragma once

#include "importer/formats/container/bytes.h"

namespace spanlight::formats {

/// The deleter of the `owner` that `map_file` gives.
struct Unmapping {
  size_t size = 0;
  void operator()(void* start) const;
};

/// As `release_pages`, for a part of any bytes. Those that no file maps are left alone.
void release_pages_if_mapped(const Bytes& part);

}  // namespace spanlight::formats
