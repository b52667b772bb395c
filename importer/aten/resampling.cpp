// Interpolation and grid sampling. Positions and weights are built in the IR, and so fold where they can.
#include <array>
#include <cmath>

#include "importer/aten/converter.h"
#include "importer/aten/layers.h"

namespace spanlight::aten {
namespace {

/// One axis of an interpolation.
struct Stretch {
  int64_t axis = 0;
  int64_t input = 0;
  int64_t output = 0;
  /// Input elements an output element.
  double scale = 1;
  bool aligns_corners = false;
};

Term floor(const Term& x) { return op("floor", {x}); }

/// The elements at positions given as floats, with the edges repeated.
Term sample(const Term& x, const Stretch& stretch, const Term& position) {
  return x.gather({clamp(position.to(DType::Int64), 0, static_cast<double>(stretch.input - 1))},
                  stretch.axis);
}

Term nearest_at(const Term& x, const Stretch& stretch, double offset) {
  const int64_t factor = stretch.output / stretch.input;
  const bool repeats =
      stretch.output == factor * stretch.input && stretch.scale == 1 / static_cast<double>(factor);
  if (repeats) return repeat_each(x, stretch.axis, factor);
  return sample(x, stretch, (iota(x.builder(), stretch.output, DType::Float32) + offset) * stretch.scale);
}

Term nearest(const Term& x, const Stretch& stretch) { return nearest_at(x, stretch, 0); }
Term nearest_exact(const Term& x, const Stretch& stretch) { return nearest_at(x, stretch, 0.5); }

Term source_positions(const Term& x, const Stretch& stretch) {
  const Term index = iota(x.builder(), stretch.output, x.dtype());
  return stretch.aligns_corners ? index * stretch.scale : (index + 0.5) * stretch.scale - 0.5;
}

Term linear_between(const Term& x, const Stretch& stretch) {
  if (stretch.input == stretch.output) return x;
  // Past the last element both neighbours are that one. A weight of 0 for either would turn infinity into
  // NaN.
  const Term position = clamp(source_positions(x, stretch), 0, kInfinity);
  const Term low = floor(position);
  const Term weight = (position - low).with_trailing(x.rank() - 1 - stretch.axis);
  return op("add", {op("mul", {sample(x, stretch, low), 1 - weight}), sample(x, stretch, low + 1) * weight});
}

/// Keys's cubic kernel with a = -3/4, for the tap at -1, 0, 1 or 2 from a position's whole part.
Term cubic_weight(const Term& fraction, int tap) {
  constexpr double kSlope = -0.75;
  const Term distance = abs(fraction - tap);
  if (tap == 0 || tap == 1) return (distance * (kSlope + 2) - (kSlope + 3)) * distance * distance + 1;
  return ((distance * kSlope - 5 * kSlope) * distance + 8 * kSlope) * distance - 4 * kSlope;
}

Term cubic(const Term& x, const Stretch& stretch) {
  const Term position = source_positions(x, stretch);
  const Term low = floor(position);
  const Term fraction = (position - low).with_trailing(x.rank() - 1 - stretch.axis);
  const auto tap = [&](int offset) {
    return op("mul", {sample(x, stretch, low + offset), cubic_weight(fraction, offset)});
  };
  Term total = tap(-1);
  for (const int offset : {0, 1, 2}) total = total + tap(offset);
  return total;
}

/// The factor that the model gave for the axis `back` from the end, or 0.
double given_factor(OpCall& call, int64_t back) {
  if (call.has("scale_factors")) {
    const Attribute::List& factors = call["scale_factors"].list();
    decline_if(!factors.at(factors.size() - back).is_number(), "its scale is known only at run time");
    return factors.end()[-back].number();
  }
  constexpr std::array kNames{"scales_w", "scales_h", "scales_d"};
  return call.number(call.has("scales") ? "scales" : kNames.at(back - 1), 0);
}

Converter interpolation(const char* names, Term (*along_one)(const Term&, const Stretch&), bool blends) {
  return Converter::of(names, [=](OpCall& call) {
    decline_if(blends && !is_float(call.self().dtype()), "it blends integers");
    Term x = blends ? call.self().widened() : call.self();
    const Shape sizes = call.integers("output_size");
    for (int64_t axis = x.rank() - 1; axis >= 2; --axis) {
      const double factor = given_factor(call, x.rank() - axis);
      const auto input = static_cast<double>(x.size(axis));
      const double output =
          sizes.empty() ? std::floor(input * factor) : static_cast<double>(sizes.at(axis - 2));
      require(input > 0 && output > 0, "it cannot resize ", x.shape(), " to nothing");
      require(output < 0x1p48, "it cannot resize ", x.shape(), " to ", output);
      Stretch stretch{axis, x.size(axis), static_cast<int64_t>(output),
                      factor > 0 ? 1 / factor : input / output, call.flag("align_corners")};
      if (stretch.aligns_corners) stretch.scale = output > 1 ? (input - 1) / (output - 1) : 0;
      x = along_one(x, stretch);
    }
    return x.to(call.self().dtype());
  });
}

enum class Border : uint8_t { Zeros, Repeat, Reflect };

/// A grid's coordinate of -1 to 1 as a position along an axis of `size` elements.
Term grid_position(const Term& coordinate, int64_t size, Border border, bool aligns_corners) {
  const auto length = static_cast<double>(aligns_corners ? size - 1 : size);
  const double edge = aligns_corners ? 0 : -0.5;
  Term from_edge = (coordinate + 1) * (length / 2);
  if (border == Border::Zeros) return from_edge + edge;
  if (border == Border::Reflect && length > 0)
    from_edge = length - abs(op("fmod", {abs(from_edge), from_edge.like(2 * length)}) - length);
  return clamp(from_edge + edge, 0, static_cast<double>(size - 1));
}

/// Where PyTorch's kernels for images and for volumes each put a position that is no number.
Term with_nan_placed(const Term& position, int64_t size, Border border, bool is_volume) {
  constexpr double kOutside = -2;
  if (border != Border::Zeros)
    return where(is_nan(position), is_volume ? static_cast<double>(size - 1) : 0, position);
  return is_volume ? where(abs(position) < kInfinity, position, kOutside) : position;
}

/// Samples `x` of [N,spatial...,C] at whole positions, which gives zeros outside it.
Term sample_grid(const Term& x, const std::vector<Term>& positions) {
  std::vector<Term> indices{positions[0].positions(0)};
  std::optional<Term> is_inside;
  for (const Term& position : positions) {
    const Term within =
        op("and", {position > -1, position < static_cast<double>(x.size(std::ssize(indices)))});
    indices.push_back(where(within, position, 0).to(DType::Int64));
    is_inside = is_inside ? *is_inside & within : within;
  }
  const Term mask = is_inside.value().with_trailing(1);
  return where(mask, x.gather(indices, 0), 0);
}

/// Blends the two neighbours along each axis from `axis` on.
Term blend_grid(const Term& x, std::vector<Term> positions, size_t axis) {
  if (axis == positions.size()) return sample_grid(x, positions);
  const Term low = floor(positions[axis]);
  const Term weight = (positions[axis] - low).with_trailing(1);
  positions[axis] = low;
  const Term below = op("mul", {blend_grid(x, positions, axis + 1), 1 - weight});
  positions[axis] = low + 1;
  return below + blend_grid(x, positions, axis + 1) * weight;
}

Term grid_sampler(OpCall& call) {
  constexpr int64_t kNearest = 1;
  const int64_t mode = call.integer("interpolation_mode");
  decline_if(mode > kNearest, "it samples bicubically");
  const Term x = call.self().widened().move_axis(1, -1);
  const Term grid = call.tensor("grid").widened();
  decline_if(x.rank() > 5, "it samples more than three axes");
  require(x.rank() > 2 && grid.size(-1) == x.rank() - 2, "its grid ", grid.shape(), " does not fit ",
          call.self().shape());
  std::vector<Term> positions;
  const auto border = static_cast<Border>(call.integer("padding_mode"));
  for (int64_t axis = 1; axis < x.rank() - 1; ++axis) {
    Term position = grid_position(grid.select(-1, -axis), x.size(axis), border, call.flag("align_corners"));
    position = with_nan_placed(position, x.size(axis), border, x.rank() == 5);
    positions.push_back(mode == kNearest ? op("round", {position}) : position);
  }
  return blend_grid(x, positions, mode == kNearest ? positions.size() : 0)
      .move_axis(-1, 1)
      .to(call.self().dtype());
}

}  // namespace

void add_resampling(ConverterTable& table) {
  table.add(
      Gives::CopyInOrder,
      {
          interpolation("upsample_nearest1d upsample_nearest2d upsample_nearest3d", nearest, false),
          interpolation("_upsample_nearest_exact1d _upsample_nearest_exact2d _upsample_nearest_exact3d",
                        nearest_exact, false),
          interpolation("upsample_linear1d upsample_bilinear2d upsample_trilinear3d", linear_between, true),
          interpolation("upsample_bicubic2d", cubic, true),
      });
  table.add(Gives::Copy, {{"grid_sampler grid_sampler_2d grid_sampler_3d", grid_sampler}});
}

}  // namespace spanlight::aten
