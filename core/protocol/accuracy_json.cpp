#include "core/protocol/accuracy.h"
#include "core/protocol/fields.h"
#include "core/protocol/messages_json.h"

namespace spanlight {

SPANLIGHT_JSON_FIELDS(OutlierChannel, channel, max_abs)
SPANLIGHT_JSON_FIELDS(Distribution, sample, low, high, counts, reference_counts, channel_axis, channels,
                      peaks, channels_per_peak, typical_peak, outliers, outlier_count)
SPANLIGHT_JSON_FIELDS(LayerAccuracy, kernel, nodes, spans, reference_layer, precision, type, sqnr_db,
                      own_sqnr_db, max_abs, reference_max_abs, dtype_max, infinite, nans, distribution,
                      operand, operand_input)
SPANLIGHT_JSON_FIELDS(OutputAccuracy, name, error, is_float, top1_agreement)
SPANLIGHT_JSON_FIELDS(Overflow, span, layer, sample, remedy_glob)
SPANLIGHT_JSON_FIELDS(AccuracyReport, summary, reference, samples, error, top1_agreement, first_overflow,
                      worst_layer, notes, outputs, layers, inputs)
SPANLIGHT_JSON_FIELDS(AccuracyRequest, model, other, threads)

}  // namespace spanlight
