#include "cluster/server/port.hpp"

#include <fcntl.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include <algorithm>
#include <memory>
#include <thread>

#include <fmt/format.h>
#include <kernway/base/error.hpp>

#include "cluster/endpoint.hpp"

namespace kw::cluster {
namespace {

void set_socket_option(const Descriptor& socket, int level, int option, int value) {
  ::setsockopt(socket.get(), level, option, &value, sizeof value);
}

bool make_ready_for_polling(const Descriptor& socket) {
  return socket && ::fcntl(socket.get(), F_SETFD, FD_CLOEXEC) == 0 &&
         ::fcntl(socket.get(), F_SETFL, O_NONBLOCK) == 0;
}

/// Returns the system's error, or 0.
int listen_at(const addrinfo& address, Descriptor& socket) {
  socket = Descriptor(::socket(address.ai_family, SOCK_STREAM, 0));
  if (!make_ready_for_polling(socket)) return errno;
  set_socket_option(socket, SOL_SOCKET, SO_REUSEADDR, 1);
  if (address.ai_family == AF_INET6) set_socket_option(socket, IPPROTO_IPV6, IPV6_V6ONLY, 0);
  return ::bind(socket.get(), address.ai_addr, address.ai_addrlen) == 0 &&
                 ::listen(socket.get(), SOMAXCONN) == 0
             ? 0
             : errno;
}

int port_of(const Descriptor& socket) {
  // An IPv4 address has its port at the same place.
  sockaddr_in6 address{};
  socklen_t size = sizeof address;
  ::getsockname(socket.get(), reinterpret_cast<sockaddr*>(&address), &size);
  return ntohs(address.sin6_port);
}

}  // namespace

Port::Port(std::string_view option, const std::string& endpoint) {
  const auto failure = [&](std::string_view cause) {
    return Error(fmt::format("cannot listen on {}: {}", endpoint, cause));
  };
  auto [host, port] = parse_endpoint(option, endpoint);
  if (host.starts_with('[')) host = host.substr(1, host.size() - 2);
  // It needs no token, so no resolver may decide what it means.
  if (host == "localhost") host = "127.0.0.1";
  addrinfo wanted{};
  wanted.ai_socktype = SOCK_STREAM;
  addrinfo* found = nullptr;
  if (const int error =
          ::getaddrinfo(host.c_str(), std::to_string(port.value_or(0)).c_str(), &wanted, &found))
    throw failure(::gai_strerror(error));
  const std::unique_ptr<addrinfo, decltype(&::freeaddrinfo)> addresses(found, ::freeaddrinfo);
  int error = listen_at(*found, socket);
  // A port that is taken at the name's first address would get the clients.
  while (error != 0 && error != EADDRINUSE && (found = found->ai_next) != nullptr)
    error = listen_at(*found, socket);
  if (error != 0) throw failure(system_message(error));
  number = port_of(socket);
}

int descriptor_limit() {
  rlimit files{};
  ::getrlimit(RLIMIT_NOFILE, &files);
  return static_cast<int>(std::min<rlim_t>(files.rlim_cur, 1U << 30U));
}

Acceptor::Acceptor(Descriptor port, std::function<void(int, Descriptor)> take,
                   std::function<void()> look_around)
    : port_(std::move(port)), take_(std::move(take)), look_around_(std::move(look_around)) {
  if (!stop_[0]) throw Error("cannot make a pair of sockets: " + system_message());
  thread_ = platform::Thread([this] { run(); });
}

Acceptor::~Acceptor() {
  platform::send_byte(stop_[1].get(), 0);
  thread_.join();
}

void Acceptor::run() {
  constexpr int look_interval_ms = 250;
  platform::name_this_thread("kernway-accept");
  for (;; look_around_()) {
    std::array<pollfd, 2> sockets{
        {{.fd = stop_[0].get(), .events = POLLIN}, {.fd = port_.get(), .events = POLLIN}}};
    if (::poll(sockets.data(), sockets.size(), look_interval_ms) <= 0) continue;
    if (sockets[0].revents != 0) return;
    Descriptor connection(::accept(port_.get(), nullptr, nullptr));
    if (!connection) std::this_thread::sleep_for(std::chrono::milliseconds(10));
    // A new descriptor has the lowest free number, which so tells how many are in use.
    if (connection.get() >= descriptor_limit() / 4 * 3 || !make_ready_for_polling(connection)) continue;
    set_socket_option(connection, IPPROTO_TCP, TCP_NODELAY, 1);
    take_(port_.get(), std::move(connection));
  }
}

}  // namespace kw::cluster
