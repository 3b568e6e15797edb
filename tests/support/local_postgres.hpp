// The database of a test that runs under examples/common/local_postgres.py.
#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include <cstdlib>
#include <stdexcept>
#include <string>

#include "platform/descriptor.hpp"

namespace local_postgres {

/// Only the launcher sets this, so a test never meets a database that the user's own KERNWAY_DATABASE names.
inline const char* control_socket() { return std::getenv("KERNWAY_DATABASE_CONTROL"); }

inline std::string connection_string() {
  const char* database = std::getenv("KERNWAY_DATABASE");
  if (control_socket() == nullptr || database == nullptr)
    throw std::runtime_error("this test must run under examples/common/local_postgres.py");
  return database;
}

/// The action is stop, start, restart or crash. After all but the first, the server accepts connections.
inline void control(const std::string& action) {
  sockaddr_un address{.sun_family = AF_UNIX};
  std::string(control_socket()).copy(address.sun_path, sizeof address.sun_path - 1);
  const kw::Descriptor launcher(::socket(AF_UNIX, SOCK_STREAM, 0));
  std::string answer;
  if (::connect(launcher.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0 &&
      launcher.write_all(action + "\n")) {
    while (!answer.ends_with('\n') && launcher.read_some(answer) > 0) {
    }
  }
  if (answer != "done\n") throw std::runtime_error("cannot " + action + " the database: " + answer);
}

}  // namespace local_postgres
