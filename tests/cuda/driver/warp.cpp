#include "warp.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <span>
#include <string_view>

namespace test_driver {
namespace {

constexpr unsigned warp_lanes = 32;

/// The bits of the nearest float with so many in its fraction, of 16 in all.
unsigned narrowed(float value, int fraction_bits) {
  if (std::isnan(value)) return 0x7fff;
  const int least_exponent = 2 - (1 << (14 - fraction_bits));
  const int exponent = std::clamp(std::ilogb(value), least_exponent, 128);
  const double steps = std::nearbyint(std::ldexp(double{std::abs(value)}, fraction_bits - exponent));
  const double infinity = 0x8000 - (1 << fraction_bits);
  const double magnitude = std::min(steps + ((exponent - least_exponent) << fraction_bits), infinity);
  return static_cast<unsigned>(magnitude) | (std::signbit(value) ? 0x8000 : 0);
}

float widened_half(unsigned bits) {
  const int exponent = static_cast<int>(bits >> 10 & 31);
  const auto fraction = static_cast<float>(bits & 1023);
  float magnitude = std::ldexp(fraction + (exponent == 0 ? 0.0F : 1024.0F), std::max(exponent, 1) - 25);
  if (exponent == 31) magnitude = fraction == 0 ? INFINITY : NAN;
  return (bits & 0x8000) != 0 ? -magnitude : magnitude;
}

}  // namespace

void Warps::start_block(unsigned threads) {
  threads_.assign(threads, {});
  threads_.resize(std::size_t{threads + warp_lanes - 1} / warp_lanes * warp_lanes, {.has_exited = true});
  has_calls_ = false;
}

void Warps::enter(unsigned thread, const Call& call) {
  threads_[thread].call = call;
  has_calls_ = true;
  try_to_complete(thread);
}

void Warps::exit(unsigned thread) {
  threads_[thread].has_exited = true;
  for (unsigned lane = 0; has_calls_ && lane < warp_lanes; ++lane)
    try_to_complete(thread - thread % warp_lanes + lane);
}

// A thread that is not in its own mask waits for ever, which the grid reports.
void Warps::try_to_complete(unsigned thread) {
  const std::optional<Call> call = threads_[thread].call;
  if (!call || (call->mask >> thread % warp_lanes & 1) == 0) return;
  const std::span warp = std::span(threads_).subspan(thread - thread % warp_lanes, warp_lanes);
  const auto takes_part = [&](unsigned lane) {
    return (call->mask >> lane & 1) != 0 && !warp[lane].has_exited;
  };
  unsigned total = call->kind == WarpCall::min ? ~0U : 0;
  for (unsigned lane = 0; lane < warp_lanes; ++lane) {
    if (!takes_part(lane)) continue;
    const std::optional<Call>& other = warp[lane].call;
    if (!other || other->kind != call->kind || other->mask != call->mask) return;
    const auto value = static_cast<unsigned>(other->value);
    if (call->kind == WarpCall::min || call->kind == WarpCall::max) {
      total = call->kind == WarpCall::min ? std::min(total, value) : std::max(total, value);
    } else {
      total += call->kind == WarpCall::ballot ? value << lane : value;
    }
  }
  for (unsigned lane = 0; lane < warp_lanes; ++lane) {
    if (!takes_part(lane)) continue;
    const unsigned source = warp[lane].call->lane;
    constexpr unsigned long undefined = 0xcdcd'cdcd'cdcd'cdcd;
    warp[lane].result = total;
    if (call->kind == WarpCall::shuffle)
      warp[lane].result = takes_part(source) ? warp[source].call->value : undefined;
  }
  for (unsigned lane = 0; lane < warp_lanes; ++lane) {
    if (takes_part(lane)) warp[lane].call.reset();
  }
}

unsigned convert_as_ptx(const char* instruction, unsigned from) {
  const std::string_view text = instruction;
  if (text.starts_with("\"cvt.f32.f16 ")) return std::bit_cast<unsigned>(widened_half(from));
  return narrowed(std::bit_cast<float>(from), text.starts_with("\"cvt.rn.bf16.f32 ") ? 7 : 10);
}

}  // namespace test_driver
