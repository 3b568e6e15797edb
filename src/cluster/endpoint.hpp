#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace kw::cluster {

struct Endpoint {
  /// A name, or an address. One of IPv6 has its brackets.
  std::string host;
  std::optional<std::uint16_t> port;

  [[nodiscard]] bool is_loopback() const;
  /// It stands for all of the machine's addresses.
  [[nodiscard]] bool is_wildcard() const;
  [[nodiscard]] std::string with_port(int given) const { return host + ':' + std::to_string(given); }
};

/// HOST or HOST:PORT. These throw kw::Error, naming the option.
Endpoint parse_host(std::string_view option, std::string_view text);
/// The port must be there.
Endpoint parse_endpoint(std::string_view option, std::string_view text);

}  // namespace kw::cluster
