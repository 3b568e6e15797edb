#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "platform/sockets.hpp"
#include "platform/thread.hpp"

namespace kw::cluster {

/// A TCP port that is listened on. Connections wait until they are accepted.
struct Port {
  /// Throws kw::Error with the cause.
  Port(std::string_view option, const std::string& endpoint);

  Descriptor socket;
  int number = 0;
};

/// Accepts a port's connections for gRPC, whose own listener ends for good when descriptors run out. It
/// closes those that would leave too few for the store.
class Acceptor {
 public:
  /// Its thread calls `take` with each connection, and `look_around` several times a second.
  Acceptor(Descriptor port, std::function<void(int port, Descriptor connection)> take,
           std::function<void()> look_around);
  Acceptor(const Acceptor&) = delete;
  Acceptor& operator=(const Acceptor&) = delete;
  /// Closes the port.
  ~Acceptor();

 private:
  void run();

  const Descriptor port_;
  const std::function<void(int, Descriptor)> take_;
  const std::function<void()> look_around_;
  const platform::Ends stop_ = platform::create_socket_pair();
  platform::Thread thread_;
};

/// How many descriptors this process may have.
int descriptor_limit();

}  // namespace kw::cluster
