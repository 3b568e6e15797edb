// Replays 90 minutes of readings to the sensors' twins, and reports what they found.
#include <atomic>
#include <chrono>
#include <cstdint>
#include <iostream>
#include <set>
#include <vector>

#include <kernway/kernway.hpp>

#include "grains.hpp"

namespace {

constexpr std::uint64_t minutes = 90;

/// Three stretches overheat now and then, and every 3,000th sensor breaks after an hour.
void send_readings(const kw::Grains<Sensor>& sensors, std::uint64_t minute) {
  std::vector<std::uint64_t> keys;
  std::vector<Reading> readings;
  for (std::uint64_t key = 0; key < sensor_count; ++key) {
    if (minute >= 60 && key % 3000 == 1500) continue;
    const std::uint64_t noise = (key * 7 + minute * minute * 13) % 41;
    const bool overheats = key % 4000 < 6 && (key + minute) % (5 + key % 7) == 0;
    keys.push_back(key);
    readings.push_back({static_cast<std::int32_t>(400 + key % 200 + noise + (overheats ? 300 : 0))});
  }
  sensors.tell_each(keys, readings);
}

void print_hot_spots(const kw::Grains<Sensor>& sensors) {
  const auto worst =
      kw::snapshot(sensors)
          .query()
          .where(KW_LAMBDA()(std::uint64_t /*key*/, const Sensor& sensor) { return sensor.alarms > 0; })
          .select(
              kw::column<0>,
              KW_LAMBDA()(std::uint64_t /*key*/, const Sensor& sensor) { return sensor.warnings; })
          .order_by_descending(kw::column<1>)
          .then_by(kw::column<0>)
          .take(3);
  for (const auto& [key, warnings] : worst.to_vector())
    std::cout << "hot spot: sensor " << key << ", with " << warnings << " warnings from its neighbours\n";
}

void run() {
  // Timers follow the recording's time. A live service would leave the clock alone.
  std::atomic<std::uint64_t> minute = 0;
  std::uint64_t alarms = 0;
  std::set<std::uint64_t> silent;
  const kw::Silo silo({.clock = [&] { return kw::Stamp::Time(std::chrono::minutes(minute.load())); }});
  const kw::Grains<Sensor> sensors(silo);
  const kw::Grains<Region> regions(silo);
  sensors.subscribe<Alarm>([&](std::uint64_t /*key*/, const Alarm& /*alarm*/) { ++alarms; });
  sensors.subscribe<Silence>([&](std::uint64_t key, const Silence& /*silence*/) { silent.insert(key); });

  for (; minute < minutes; ++minute) {
    send_readings(sensors, minute);
    silo.flush();
  }

  std::cout << sensor_count << " sensors raised " << alarms << " alarms\n";
  for (std::uint64_t region = 0; region < region_count; ++region)
    std::cout << "region " << region << ": " << regions.ask(region, Region::Status{}).get() << " alarms\n";
  for (const std::uint64_t key : silent) std::cout << "sensor " << key << " fell silent\n";
  print_hot_spots(sensors);
}

}  // namespace

int main() {
  try {
    run();
  } catch (const std::exception& error) {
    std::cerr << "alarms: " << error.what() << '\n';
    return 1;
  }
}
