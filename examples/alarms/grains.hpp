// Twins of the temperature sensors along a pipeline, and the regions whose crews look after them.
#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <string_view>

#include <kernway/grain.hpp>

inline constexpr std::uint64_t sensor_count = 10'000;
inline constexpr std::uint32_t region_count = 4;

// Temperatures are in tenths of a degree.
struct Reading {
  std::int32_t temperature;
};
struct Alarm {
  std::int32_t temperature;
  std::int32_t usual;
};
struct Warning {};
struct Silence {};

struct Region {
  static constexpr std::string_view grain_name = "region";
  struct Status {};
  using Messages = kw::Messages<Alarm, Status>;

  std::uint32_t alarms = 0;

  void on(const Alarm& /*alarm*/) { ++alarms; }
  [[nodiscard]] std::uint32_t on(const Status& /*status*/) const { return alarms; }
};

struct Sensor {
  static constexpr std::string_view grain_name = "sensor";
  using Messages = kw::Messages<Reading, Warning, Silence>;
  using Events = kw::Events<Alarm, Silence>;

  static constexpr std::uint32_t window = 60;
  static constexpr std::int32_t tolerance = 150;

  std::array<std::int32_t, window> recent{};
  std::int32_t recent_sum = 0;
  std::uint32_t readings = 0;
  std::uint32_t alarms = 0;
  std::uint32_t warnings = 0;

  void on(const Reading& reading, kw::Turn<Sensor>& turn) {
    const std::int32_t usual = recent_sum / static_cast<std::int32_t>(window);
    if (readings >= window && reading.temperature > usual + tolerance)
      raise({reading.temperature, usual}, turn);
    std::int32_t& oldest = recent[readings++ % window];
    recent_sum += reading.temperature - oldest;
    oldest = reading.temperature;
    // Each reading replaces the timer, so it fires only when they stop.
    turn.set_timer(std::chrono::seconds(150), Silence{});
  }

  void on(const Warning& /*warning*/) { ++warnings; }

  static void on(const Silence& silence, kw::Turn<Sensor>& turn) { turn.emit(silence); }

  void raise(const Alarm& alarm, kw::Turn<Sensor>& turn) {
    ++alarms;
    turn.emit(alarm);
    turn.route<Region>(turn.key(), region_count, alarm);
    if (turn.key() > 0) turn.send<Sensor>(turn.key() - 1, Warning{});
    if (turn.key() + 1 < sensor_count) turn.send<Sensor>(turn.key() + 1, Warning{});
  }
};
