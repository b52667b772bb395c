// The PyTorch graph that every file format is read into, and that the converters read.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "core/ir/attribute.h"
#include "core/ir/model.h"
#include "core/ir/tensor.h"

namespace spanlight {

/// A number, or a sympy expression as the file spells it: `Mul(Integer(2), Symbol('s53', integer=True))`.
using SourceDim = std::variant<int64_t, std::string>;

struct SourceType {
  DType dtype = DType::Float32;
  std::vector<SourceDim> shape;
  /// Empty where the file has none.
  std::vector<SourceDim> strides;
  /// Of the first element within the storage.
  SourceDim offset = int64_t{0};
};

/// A tensor, or anything else that an op gives: a size, a list, a tuple. An Operand's index numbers it.
struct SourceValue {
  /// Unique in the model.
  std::string name;
  /// A tensor's type, where the file records it.
  std::optional<SourceType> type;
  /// Set for a parameter, buffer or constant tensor, which no node defines and every block may read. `name`
  /// is then its full name.
  std::shared_ptr<const StoredTensor> weight;
  /// The span of a weight or a model input.
  std::optional<SpanId> span;
};

struct SourceNode;

/// A block may read the values of the blocks around it.
struct SourceBlock {
  std::vector<Operand> parameters;
  std::vector<SourceNode> nodes;
  std::vector<Attribute> results;
};

/// One call. Constants (`prim::Constant`) and module attributes (`prim::GetAttr`) are not nodes, but stand in
/// the arguments that use them.
///
/// Control flow keeps each format's own convention:
/// - `prim::If` and `prim::Loop` as in TorchScript;
/// - `higher_order::cond` (`pred`, `operands`), `higher_order::while_loop` (`carried_inputs`,
///   `additional_inputs`) and other higher-order ops have their subgraphs as blocks, in argument order.
///   Their results are flat, one for each of a block's.
///
/// The reader dissolves the wrappers for grad mode, effects and functionalized custom ops, and spells out
/// autocast's casts. From TorchScript, tuples and lists that are never written stand in the arguments too.
struct SourceNode {
  /// `aten::add_`, `prim::ListConstruct`, `quantized::conv2d`; Python's operators as `operator::mul`, and
  /// `torch.sym_max` and the like as `operator::sym_max`.
  std::string target;
  /// `Tensor`; empty for the default overload.
  std::string overload;
  /// By their names in the op's schema and in its order; as "0", "1", ... where it has none. One that is
  /// left out takes its default. A device is its text, and a memory format or layout is c10's number. A
  /// dtype is a DType, or from TorchScript c10's number.
  Attributes arguments;
  /// One for each return: an Operand, a list of Operands that unpacks a list, or None where it is unused.
  /// Any beyond the op's returns are the new values of the arguments that it writes, as PyTorch up to 2.8
  /// records a functionalized custom op.
  std::vector<Attribute> results;
  std::vector<SourceBlock> blocks;
  SpanId span;
};

struct SourceInput {
  Operand value;
  /// The file's example. A traced file keeps only its type, which is in the input's Port.
  std::shared_ptr<const StoredTensor> sample;
  /// Whether `spanlight export` recorded that the example comes from no real data.
  bool is_sample_made_up = false;
};

/// The values that an export allows for a symbol, or an expression of symbols.
struct SymbolRange {
  std::string symbol;
  std::optional<int64_t> min;
  std::optional<int64_t> max;
};

struct SourceModel {
  /// `info.inputs` names `inputs`. `info.outputs` names the results where the file does.
  ModelInfo info;
  std::vector<SourceValue> values;
  /// The tensor inputs, flattened. Constant inputs stand in the arguments that use them.
  std::vector<SourceInput> inputs;
  /// Absent where the file holds only tensors. Its results are the user's outputs, perhaps nested in lists.
  std::optional<SourceBlock> body;
  /// The new values that a functionalized program gives its buffers, by their keys. Its body writes nothing.
  std::vector<NamedAttribute> written_buffers;
  std::vector<SymbolRange> ranges;
  /// What must hold of the inputs for the model to take the path that the graph records. Each is in Python,
  /// with what it asks of an input between backticks: `image[2]` is the size of that axis.
  std::vector<std::string> guards;
  /// Why the body can be shown but not converted; empty where it can be converted.
  std::string unsupported;
  /// Whether the graph is only known to hold for the samples' shapes.
  bool traced = false;
  /// For TorchScript: the foreign call that runs the whole model in its interpreter, on `inputs` as
  /// operands. Used where the body cannot be converted.
  std::optional<Attributes> whole_model_call;
};

}  // namespace spanlight
