#include "cluster/endpoint.hpp"

#include <arpa/inet.h>
#include <netinet/in.h>

#include <algorithm>
#include <charconv>

#include <fmt/format.h>
#include <kernway/base/error.hpp>

namespace kw::cluster {
namespace {

std::optional<std::uint32_t> ipv4_of(const std::string& host) {
  in_addr address{};
  if (::inet_pton(AF_INET, host.c_str(), &address) != 1) return {};
  return ntohl(address.s_addr);
}

std::optional<in6_addr> ipv6_of(const std::string& host) {
  in6_addr address{};
  if (!host.starts_with('[') || !host.ends_with(']') ||
      ::inet_pton(AF_INET6, host.substr(1, host.size() - 2).c_str(), &address) != 1) {
    return {};
  }
  return address;
}

bool is_host_name(std::string_view host) {
  constexpr std::string_view allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-_";
  // gRPC would take these for its schemes.
  return !host.empty() && host.size() <= 253 && host.find_first_not_of(allowed) == std::string_view::npos &&
         host != "unix" && host != "unix-abstract" && host != "external";
}

}  // namespace

bool Endpoint::is_loopback() const {
  const std::optional ipv6 = ipv6_of(host);
  return host == "localhost" || ipv4_of(host).value_or(0) >> 24U == 127 ||
         (ipv6 && IN6_IS_ADDR_LOOPBACK(&*ipv6));
}

bool Endpoint::is_wildcard() const {
  const std::optional ipv6 = ipv6_of(host);
  return ipv4_of(host) == 0U || (ipv6 && IN6_IS_ADDR_UNSPECIFIED(&*ipv6));
}

Endpoint parse_host(std::string_view option, std::string_view text) {
  const std::size_t colon = text.ends_with(']') ? std::string_view::npos : text.rfind(':');
  Endpoint endpoint{std::string(text.substr(0, colon))};
  bool is_sound = is_host_name(endpoint.host) || ipv6_of(endpoint.host);
  if (colon != std::string_view::npos) {
    const char* end = text.data() + text.size();
    const auto [stop, error] = std::from_chars(text.data() + colon + 1, end, endpoint.port.emplace());
    is_sound &= error == std::errc() && stop == end;
  }
  if (!is_sound)
    throw Error(
        fmt::format("{} must be HOST:PORT, such as 127.0.0.1:7000 or [::1]:7000, but is {:?}", option, text));
  return endpoint;
}

Endpoint parse_endpoint(std::string_view option, std::string_view text) {
  Endpoint endpoint = parse_host(option, text);
  if (!endpoint.port) throw Error(fmt::format("{} needs a port, as in {}:7000", option, text));
  return endpoint;
}

}  // namespace kw::cluster
