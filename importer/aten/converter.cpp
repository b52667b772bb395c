#include "importer/aten/converter.h"

namespace spanlight::aten {

void ConverterTable::add(Gives gives, std::vector<Converter> converters) {
  for (Converter& converter : converters) {
    converter.gives = gives;
    for (const std::string& name : split(converter.names, ' ')) {
      const bool is_new =
          by_name_.emplace(name.find("::") == std::string::npos ? "aten::" + name : name, converter).second;
      require(is_new, name, " has two converters");
    }
  }
}

void ConverterTable::add_alias(const std::string& name, const std::string& existing) {
  const Converter* found = find(existing);
  require(found != nullptr, existing, " has no converter");
  require(by_name_.emplace(name, *found).second, name, " has two converters");
}

const Converter* ConverterTable::find(const std::string& target) const {
  const auto found = by_name_.find(target);
  return found == by_name_.end() ? nullptr : &found->second;
}

std::vector<std::string> ConverterTable::names() const {
  std::vector<std::string> names;
  names.reserve(by_name_.size());
  for (const auto& [name, converter] : by_name_) names.push_back(name);
  return names;
}

const ConverterTable& converters() {
  static const ConverterTable table = [] {
    ConverterTable made;
    for (auto* family : {add_activations,   add_arithmetic, add_attention, add_convolutions,  add_creation,
                         add_indexing,      add_losses,     add_movement,  add_normalization, add_numbers,
                         add_packed_layers, add_pooling,    add_products,  add_quantization,  add_recurrent,
                         add_reductions,    add_resampling, add_torchao,   add_views,         add_prims}) {
      family(made);
    }
    return made;
  }();
  return table;
}

}  // namespace spanlight::aten
