// What the provider and the emulated helper say to each other. Both have 64-bit little-endian words.
#pragma once

#include <sys/socket.h>

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include <kernway/base/error.hpp>

namespace neon {

/// The helper's descriptors for the socket, and for the file that is the device's memory.
inline constexpr int socket_descriptor = 3;
inline constexpr int memory_descriptor = 4;
inline constexpr std::uint64_t memory_bytes = std::uint64_t{6} << 30;
inline constexpr std::uint64_t page_bytes = 4096;

/// Followed by the library's bytes, which are empty if it was sent before, and then by the operands.
struct Request {
  std::uint64_t library;
  std::uint64_t kernel;
  std::array<std::uint64_t, 3> items;
  std::array<std::uint64_t, 3> group;
  std::uint64_t shared_bytes;
  std::uint64_t operands;
};

/// Followed by the bytes of a value, which are empty for a buffer.
struct Operand {
  std::uint64_t offset;
  std::uint64_t bytes;
  std::uint64_t length;
};

enum class Reply : std::uint64_t {
  done,
  fault,  ///< Followed by an image::cpu::Fault.
  print,  ///< Followed by the site. The provider says how many words that has, and gets them.
};

struct Channel {
  int socket;

  void send_bytes(const void* data, std::size_t size) const {
    if (size > 0 && ::send(socket, data, size, MSG_NOSIGNAL) != static_cast<ssize_t>(size)) fail();
  }
  void receive_bytes(void* data, std::size_t size) const {
    if (size > 0 && ::recv(socket, data, size, MSG_WAITALL) != static_cast<ssize_t>(size)) fail();
  }

  template <class T>
  void send(const T& value) const {
    send_bytes(&value, sizeof value);
  }
  template <class T>
  [[nodiscard]] T receive() const {
    T value;
    receive_bytes(&value, sizeof value);
    return value;
  }

  void send_text(std::string_view text) const {
    send(text.size());
    send_bytes(text.data(), text.size());
  }
  [[nodiscard]] std::string receive_text() const {
    std::string text(receive<std::size_t>(), '\0');
    receive_bytes(text.data(), text.size());
    return text;
  }

  [[noreturn]] static void fail() {
    throw kw::DeviceError("the emulator has ended", kw::FailureClass::device_lost,
                          kw::FailureEffect::may_have_written);
  }
};

}  // namespace neon
