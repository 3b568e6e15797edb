// Grains whose states and events tell if a message was lost, repeated or out of order.
#pragma once

#include <cstdint>
#include <string_view>

#include <kernway/grain.hpp>

struct Report {
  std::uint64_t sensor;
  std::uint64_t count;
};

/// Its senders' order is free, so it only adds.
struct Region {
  static constexpr std::string_view grain_name = "region";
  using Messages = kw::Messages<Report>;
  using Events = kw::Events<Report>;

  std::uint64_t reports = 0;
  std::uint64_t sum = 0;

  void on(const Report& report, kw::Turn<Region>& turn) {
    ++reports;
    sum += report.sensor * report.count;
    turn.emit(report);
  }
};

struct Reading {
  std::uint32_t value;
};
struct Warning {
  std::uint32_t value;
};
struct Alarm {
  std::uint64_t count;
  std::uint64_t checksum;
};

struct Sensor {
  static constexpr std::string_view grain_name = "sensor";
  using Messages = kw::Messages<Reading, Warning>;
  using Events = kw::Events<Alarm>;

  std::uint64_t count = 0;
  std::uint64_t checksum = 0;
  /// Of the warnings, which all come from the sensor before it.
  std::uint64_t heard = 0;

  std::uint64_t on(const Reading& reading, kw::Turn<Sensor>& turn) {
    ++count;
    checksum = checksum * 31 + reading.value;
    if (reading.value % 3 == 0) turn.send<Sensor>(turn.key() + 1, Warning{reading.value});
    if (reading.value % 10 == 0) {
      turn.emit(Alarm{count, checksum});
      turn.send<Region>(turn.key() % 16, Report{turn.key(), count});
    }
    return count;
  }
  void on(const Warning& warning) { heard = heard * 31 + warning.value + 1; }
};
