// The graphs under construction: the model's own, and the regions of the control flow being converted.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/ops/builder.h"
#include "importer/source_graph.h"

namespace spanlight {

struct Region {
  Builder builder;
  /// The control op's span, which the region's inputs carry.
  SpanId span;
  /// The inputs that come before the captured values.
  std::vector<Value> parameters;
  /// For each value of the enclosing graph that the region reads, its input.
  std::map<Value, Value> captures;
  std::map<const SourceValue*, Value> weights;
};

class Regions {
 public:
  Regions();
  Regions(const Regions&) = delete;
  Regions& operator=(const Regions&) = delete;
  ~Regions() = default;

  /// The innermost region's.
  Builder& builder() { return open_.back().builder; }
  size_t depth() const { return open_.size(); }
  void stamp(SpanId span) { builder().stamp({.spans = {span}}); }

  /// A value of any open region as the innermost one sees it. Each region in between gets an input for it.
  Value capture(Value value) { return capture(value, open_.size() - 1); }
  /// The weight's constant in the innermost region, where it can be prepacked.
  Value weight(const SourceValue& weight);
  /// Records that the model writes the weight, on any path, and which storage of the heap holds it.
  void note_write(const SourceValue& weight, uint32_t storage) {
    written_storages_[weight.weight->key] = storage;
  }
  const std::map<std::string, uint32_t>& written_storages() const { return written_storages_; }
  /// Keeps a node although nothing may read it. Other nodes that reach no output are dropped.
  void keep(Value value) { kept_.add(value.node, 0); }

  void open(SpanId span);
  void reopen(Region region) { open_.push_back(std::move(region)); }
  Region close();
  /// Drops the regions that were opened since `depth()` returned `depth`.
  void unwind(size_t depth);
  Value add_parameter(std::string name, TensorType type);

  /// The innermost region as a graph whose inputs are its parameters, then one for each of `captured`.
  Graph to_graph(const std::vector<Value>& outputs, const std::vector<Value>& captured);

 private:
  Value capture(Value value, size_t level);

  NodeIds ids_;
  std::vector<Region> open_;
  NodePositions kept_;
  std::map<std::string, uint32_t> written_storages_;
};

/// Gives the nodes of a builder another origin for as long as it lives.
class TemporaryStamp {
 public:
  TemporaryStamp(Builder& builder, SpanId span) : builder_(&builder), saved_(builder.stamp()) {
    builder.stamp({.spans = {span}});
  }
  TemporaryStamp(const TemporaryStamp&) = delete;
  TemporaryStamp& operator=(const TemporaryStamp&) = delete;
  ~TemporaryStamp() { builder_->stamp(std::move(saved_)); }

 private:
  Builder* builder_;
  Stamp saved_;
};

}  // namespace spanlight
