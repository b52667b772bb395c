#include "importer/aten/op_call.h"

#include <algorithm>
#include <array>
#include <utility>

#include "core/runtime/foreign.h"

namespace spanlight::aten {
namespace {

int category_of(DType dtype) {
  if (dtype == DType::Bool) return 0;
  return is_float(dtype) ? 2 : 1;
}

void decline_beyond(int64_t most, int64_t number) {
  decline_if(number < -most || number > most, "its converter does not take a number as large as ", number);
}

}  // namespace

DType promote(DType left, DType right) {
  const auto [low, high] = std::minmax(left, right);
  if (low == DType::UInt8 && high == DType::Int8) return DType::Int16;
  if (low == DType::Float16 && high == DType::BFloat16) return DType::Float32;
  return high;
}

DType dtype_of_number(const Attribute& number) {
  if (number.get_if<bool>()) return DType::Bool;
  return number.get_if<double>() ? DType::Float64 : DType::Int64;
}

DType as_float(DType dtype) { return is_float(dtype) ? dtype : DType::Float32; }

DType dtype_of(const Attribute& value) {
  if (const auto* dtype = value.get_if<DType>()) return *dtype;
  const std::optional<DType> dtype = dtype_from_code(value.integer());
  if (!dtype) throw Declined(cat("the dtype number ", value, " is not known"));
  return *dtype;
}

const Attribute& OpCall::operator[](Key key) const {
  if (!key.name)
    return std::cmp_less(key.position, arguments_->size()) ? arguments_->begin()[key.position].value : none_;
  const Attribute* found = arguments_->find(key.name);
  return found ? *found : none_;
}

bool OpCall::is_scalar(Key key) const {
  const HeapTensor* found = heap_->find_tensor((*this)[key]);
  return found ? found->kind != TensorKind::Tensor : (*this)[key].is_number();
}

Term OpCall::tensor_of(const Attribute& value) const {
  if (value.is_number()) return fill(*builder_, value, dtype_of_number(value));
  decline_if(value.get_if<Complex>() != nullptr, "it has a complex operand");
  if (const std::optional<Value> contents = contents_read(value)) return {*builder_, *contents};
  const Value contents = heap_->read(value);
  reads_.emplace(value.get_if<Operand>()->index, contents);
  return {*builder_, contents};
}

std::optional<Value> OpCall::contents_read(const Attribute& tensor) const {
  const auto* reference = tensor.get_if<Operand>();
  const auto found = reference ? reads_.find(reference->index) : reads_.end();
  return found == reads_.end() ? std::nullopt : std::optional(found->second);
}

Term OpCall::tensor(Key key, DType dtype) const { return tensor(key).to(dtype); }

std::optional<Term> OpCall::optional_tensor(Key key) const {
  return has(key) ? std::optional(tensor(key)) : std::nullopt;
}

std::vector<Term> OpCall::tensors(Key key) const {
  std::vector<Term> terms;
  for (const Attribute& item : (*this)[key].list()) terms.push_back(tensor_of(item));
  return terms;
}

DType OpCall::promoted(std::initializer_list<Key> keys) const {
  // Numbers yield to 0-d tensors, and those to the rest, unless they are of a higher category.
  std::array<std::optional<DType>, 3> by_priority;
  for (const Key key : keys) {
    if (!has(key)) continue;
    const HeapTensor* found = heap_->find_tensor((*this)[key]);
    decline_if(!found && !is_scalar(key), "it has the operand ", (*this)[key]);
    DType dtype = found ? found->dtype : dtype_of_number((*this)[key]);
    if (is_scalar(key) && is_float(dtype)) dtype = DType::Float32;
    std::optional<DType>& slot =
        by_priority.at(is_scalar(key) ? 2 : static_cast<size_t>(found->geometry.shape.empty()));
    slot = promote(slot.value_or(dtype), dtype);
  }
  std::optional<DType> result;
  for (const std::optional<DType>& dtype : by_priority) {
    if (dtype && (!result || category_of(*dtype) > category_of(*result))) result = dtype;
  }
  if (!result) fail("it has no operand");
  return *result;
}

Attribute OpCall::scalar_of(const Attribute& value) const {
  if (const Attribute* number = heap_->known(value)) return *number;
  decline_if(heap_->find_tensor(value) != nullptr, "one of its sizes or settings is known only at run time");
  throw Declined(cat("it has ", value, " where its converter expects a number"));
}

int64_t OpCall::bounded_integer(const Attribute& number) {
  decline_beyond(int64_t{1} << 48, number.integer());
  return number.integer();
}

Attribute OpCall::scalar(Key key, const Attribute& fallback) const {
  return scalar_of(has(key) ? (*this)[key] : fallback);
}

std::string OpCall::text(Key key, const std::string& fallback) const {
  return has(key) ? (*this)[key].text() : fallback;
}

DType OpCall::dtype(Key key, DType fallback) const {
  const DType dtype = has(key) ? dtype_of((*this)[key]) : fallback;
  decline_if(!is_native(dtype), "only LibTorch computes on ", torch_name(dtype));
  return dtype;
}

std::vector<int64_t> OpCall::integers(Key key) const {
  if (!has(key)) return {};
  const auto* list = (*this)[key].get_if<Attribute::List>();
  if (!list) return {integer(key)};
  std::vector<int64_t> values;
  for (const Attribute& item : *list) values.push_back(bounded_integer(scalar_of(item)));
  return values;
}

std::vector<int64_t> OpCall::per_axis(Key key, int64_t count, const std::vector<int64_t>& fallback) const {
  std::vector<int64_t> values = integers(key);
  if (values.empty()) values = fallback;
  if (values.size() == 1) values.resize(count, int64_t{values[0]});
  require(std::ssize(values) == count, "it needs ", count, " numbers in place of ", values);
  for (const int64_t value : values) decline_beyond(int64_t{1} << 30, value);
  return values;
}

bool OpCall::trains(bool flag) {
  in_training_ = in_training_ || flag;
  return flag && !treat_as_eval_;
}

}  // namespace spanlight::aten
