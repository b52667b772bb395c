// The precisions that a rule can ask for.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace spanlight {

enum class Precision : uint8_t {
  /// As the file has it.
  Saved,
  Float32,
  BFloat16,
  Float16,
  /// Weights and activations.
  Int8,
  /// Weights are stored in 8 or 4 bits, and activations stay floats.
  W8,
  W4,
  /// Tensors stay float32, and tensor cores round the operands of a product to 11 significant bits.
  Tf32,
};

inline constexpr std::array kPrecisions{Precision::Saved,   Precision::Float32, Precision::BFloat16,
                                        Precision::Float16, Precision::Int8,    Precision::W8,
                                        Precision::W4,      Precision::Tf32};

/// `saved`, `float32`, `bfloat16`, `float16`, `int8`, `w8`, `w4` or `tf32`.
std::string to_string(Precision precision);
/// Also reads `bf16`, `fp16`, `torch.float16` and the like, in any case. Throws on anything else.
Precision parse_precision(std::string_view text);

}  // namespace spanlight
