// Spells amounts, times and counts for people, alike in the window and on the command line.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace spanlight {

/// `8.18 GFLOP`, `393 kB`
std::string quantity_text(double amount, std::string_view unit);
/// `412 µs`, `12.8 ms`, `1.20 s`
std::string time_text(double milliseconds);
/// `≈412 µs` for an estimate.
std::string time_text(double milliseconds, bool is_estimate);
/// `12.5%`
std::string share_text(double part, double whole);
/// `1 op`, `3 ops`
std::string plural(int64_t count, std::string_view one, std::string_view many = {});

}  // namespace spanlight
