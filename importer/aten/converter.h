// The definition of a converter, and the table of all of them.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "importer/aten/op_call.h"

namespace spanlight::aten {

/// An op's returns, of which the last ones may be left out. A call that reads one of those is declined.
struct Results {
  Results(const Term& term) : terms{term} {}
  Results(std::initializer_list<Term> returns) : terms(returns) {}
  /// One return that is a list.
  Results(std::vector<Term> items) : terms(std::move(items)), is_list(true) {}

  std::vector<Term> terms;
  bool is_list = false;
};

/// What PyTorch gives, besides the elements.
enum class Gives : uint8_t {
  Copy,         ///< New row-major memory.
  CopyInOrder,  ///< New memory, with the axes in the order of the first operand's.
  View,         ///< The first operand's memory, as far as movement nodes make the result from it.
  ViewOrCopy,   ///< A view where strides can describe it, as `reshape` does.
  SelfOrCopy,   ///< The first operand itself where nothing changes, as `to` does.
  StorageView,  ///< A view of the first operand's storage. The converter gets all of that as its first
                ///< operand.
  Number,       ///< A Python number.
};

/// Converts every overload of an op, and so its in-place and `out=` forms and a view's `_copy` form.
struct Converter {
  using Body = std::function<Results(OpCall&)>;

  // The pointer overloads spare each of the many lambdas a std::function of its own.
  Converter(const char* op_names, Term (*function)(OpCall&)) : names(op_names), body(function) {}
  Converter(const char* op_names, Results (*function)(OpCall&)) : names(op_names), body(function) {}
  static Converter of(const char* op_names, Body body) { return {op_names, std::move(body), Gives::Copy}; }

  /// Separated by spaces. One without a namespace is ATen's.
  const char* names;
  Body body;
  Gives gives = Gives::Copy;

 private:
  Converter(const char* op_names, Body function, Gives kind)
      : names(op_names), body(std::move(function)), gives(kind) {}
};

class ConverterTable {
 public:
  void add(Gives gives, std::vector<Converter> converters);
  /// Gives a converter that the table has one more full name.
  void add_alias(const std::string& name, const std::string& existing);
  /// Null where there is none for that full name.
  const Converter* find(const std::string& target) const;
  std::vector<std::string> names() const;

 private:
  std::unordered_map<std::string, Converter> by_name_;
};

const ConverterTable& converters();

void add_activations(ConverterTable& table);
void add_arithmetic(ConverterTable& table);
void add_attention(ConverterTable& table);
void add_convolutions(ConverterTable& table);
void add_creation(ConverterTable& table);
void add_indexing(ConverterTable& table);
void add_losses(ConverterTable& table);
void add_movement(ConverterTable& table);
void add_normalization(ConverterTable& table);
void add_numbers(ConverterTable& table);
void add_packed_layers(ConverterTable& table);
void add_pooling(ConverterTable& table);
/// Comes after the families whose converters it shares.
void add_prims(ConverterTable& table);
void add_products(ConverterTable& table);
void add_quantization(ConverterTable& table);
void add_recurrent(ConverterTable& table);
void add_reductions(ConverterTable& table);
void add_resampling(ConverterTable& table);
void add_torchao(ConverterTable& table);
void add_views(ConverterTable& table);

}  // namespace spanlight::aten
