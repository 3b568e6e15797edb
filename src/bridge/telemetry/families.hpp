#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <prometheus/text_serializer.h>

namespace kw::detail {

using Labels = std::vector<prometheus::ClientMetric::Label>;

/// Gathers samples into their families, in order of first mention.
class Families {
 public:
  void counter(const std::string& name, const char* help, Labels labels, double value) {
    add(name + "_total", help, prometheus::MetricType::Counter, std::move(labels)).counter.value = value;
  }
  void gauge(const std::string& name, const char* help, Labels labels, std::optional<double> value) {
    if (value) add(name, help, prometheus::MetricType::Gauge, std::move(labels)).gauge.value = *value;
  }
  prometheus::ClientMetric::Histogram& histogram(const std::string& name, const char* help, Labels labels) {
    return add(name, help, prometheus::MetricType::Histogram, std::move(labels)).histogram;
  }

  [[nodiscard]] std::string text() const { return prometheus::TextSerializer().Serialize(families_); }

 private:
  prometheus::ClientMetric& add(const std::string& name, const char* help, prometheus::MetricType type,
                                Labels labels) {
    const std::string full_name = "kernway_" + name;
    auto family = std::ranges::find(families_, full_name, &prometheus::MetricFamily::name);
    if (family == families_.end()) family = families_.insert(family, {full_name, help, type});
    return family->metric.emplace_back(prometheus::ClientMetric{.label = std::move(labels)});
  }

  std::vector<prometheus::MetricFamily> families_;
};

inline Labels with(Labels labels, std::string name, std::string_view value) {
  labels.push_back({std::move(name), std::string(value)});
  return labels;
}

}  // namespace kw::detail
