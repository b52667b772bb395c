#include "core/support/quantities.h"

#include <array>

#include "core/support/text.h"

namespace spanlight {
namespace {

std::string three_digits(double value) {
  if (value >= 99.95) return fixed(value, 0);
  return fixed(value, value >= 9.995 ? 1 : 2);
}

}  // namespace

std::string quantity_text(double amount, std::string_view unit) {
  static constexpr std::array kPrefixes{"", "k", "M", "G", "T", "P", "E"};
  size_t power = 0;
  for (; amount >= 999.5 && power + 1 < kPrefixes.size(); ++power) amount /= 1000;
  if (power == 0) return cat(fixed(amount, 0), unit.empty() ? "" : " ", unit);
  return cat(three_digits(amount), ' ', kPrefixes.at(power), unit);
}

std::string time_text(double milliseconds) {
  if (milliseconds >= 999.5) return three_digits(milliseconds / 1000) + " s";
  if (milliseconds >= 0.9995) return three_digits(milliseconds) + " ms";
  const double microseconds = milliseconds * 1000;
  if (microseconds > 0 && microseconds < 0.9995) return fixed(microseconds * 1000, 0) + " ns";
  return fixed(microseconds, microseconds >= 9.95 ? 0 : 1) + " µs";
}

std::string time_text(double milliseconds, bool is_estimate) {
  return (is_estimate ? "≈" : "") + time_text(milliseconds);
}

std::string share_text(double part, double whole) {
  return fixed(whole > 0 ? 100 * part / whole : 0, 1) + "%";
}

std::string plural(int64_t count, std::string_view one, std::string_view many) {
  if (count == 1) return cat("1 ", one);
  return many.empty() ? cat(count, ' ', one, 's') : cat(count, ' ', many);
}

}  // namespace spanlight
