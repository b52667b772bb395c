#include "tests/importer/sketch.h"

#include "tests/support/error_of.h"

namespace spanlight::test {

Operand Sketch::add_value(SourceValue value) {
  model.values.push_back(std::move(value));
  return {static_cast<uint32_t>(model.values.size() - 1)};
}

Operand Sketch::input(const std::string& name, std::vector<SourceDim> shape) {
  const Operand value = add_value({.name = name,
                                   .type = SourceType{DType::Float32, std::move(shape), {}},
                                   .span = model.info.origins.add_span({.source = name})});
  model.inputs.push_back({value, nullptr});
  model.info.inputs.push_back({.name = name});
  return value;
}

Operand Sketch::weight(const std::string& scope, const std::string& name, const Shape& shape) {
  const std::string path = cat(scope, '.', name);
  const StoredTensor stored{path, {DType::Float32, shape, {}}, []() -> Tensor { fail("A weight was read"); }};
  Origins& origins = model.info.origins;
  return add_value({.name = path,
                    .weight = std::make_shared<StoredTensor>(stored),
                    .span = origins.add_span({.scope = origins.add_scope(scope), .source = path})});
}

Operand Sketch::call(const std::string& target, const NamedValues& arguments, std::optional<SourceType> type,
                     int results) {
  Origins& origins = model.info.origins;
  const std::string name = cat(target, '_', model.values.size());
  SourceNode node{.target = target,
                  .arguments = attributes_of(arguments),
                  .span = origins.add_span({.scope = origins.add_scope("layer"), .source = name})};
  const Operand first = add_value({.name = name, .type = std::move(type)});
  node.results.emplace_back(first);
  for (int index = 1; index < results; ++index)
    node.results.emplace_back(add_value({.name = cat(name, '.', index)}));
  nodes_.push_back(std::move(node));
  return first;
}

SourceBlock Sketch::take_block(size_t count, Operand result) {
  const auto first = nodes_.end() - static_cast<int64_t>(count);
  SourceBlock block{{}, {first, nodes_.end()}, {result}};
  nodes_.erase(first, nodes_.end());
  return block;
}

Conversion Sketch::convert(Attribute::List results, const std::vector<Shape>& shapes,
                           ForeignProvider foreign) {
  model.body = SourceBlock{{}, nodes_, std::move(results)};
  ConvertOptions options{.foreign = std::move(foreign)};
  for (const Shape& shape : shapes) options.inputs.push_back({.type = {DType::Float32, shape, {}}});
  return spanlight::convert(model, options);
}

std::string Sketch::failure(Attribute::List results, const std::vector<Shape>& shapes) {
  return error_of([&] { convert(std::move(results), shapes); });
}

std::string Sketch::ops(const Graph& graph) {
  std::vector<std::string> names;
  for (const NodePtr& node : graph.nodes()) {
    if (!node->is("input")) names.push_back(node->label());
  }
  return join(names, " ");
}

}  // namespace spanlight::test
