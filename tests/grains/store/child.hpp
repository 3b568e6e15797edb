#pragma once

#include <sys/wait.h>

#include <array>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <functional>
#include <optional>
#include <tuple>

#include <kernway/base/error.hpp>

#include "platform/descriptor.hpp"

namespace stored {

/// A forked process that reports numbers. It is killed at the end of the scope.
class Child {
 public:
  using Report = std::function<void(std::uint32_t)>;

  explicit Child(const std::function<void(const Report&)>& body) {
    std::array<int, 2> ends{};
    if (::pipe(ends.data()) != 0) throw kw::Error("no pipe");
    reports_ = kw::Descriptor(ends[0]);
    const kw::Descriptor out(ends[1]);
    std::fflush(nullptr);
    id_ = ::fork();
    if (id_ < 0) throw kw::Error("no child");
    if (id_ > 0) return;
    [&]() noexcept {
      body([&](std::uint32_t number) { std::ignore = ::write(out.get(), &number, sizeof number); });
    }();
    ::_exit(0);
  }
  Child(const Child&) = delete;
  ~Child() { kill(); }

  void kill() {
    if (id_ == 0) return;
    ::kill(id_, SIGKILL);
    ::waitpid(std::exchange(id_, 0), nullptr, 0);
  }

  void freeze() const { ::kill(id_, SIGSTOP); }
  void thaw() const { ::kill(id_, SIGCONT); }

  std::optional<std::uint32_t> next_report() {
    std::uint32_t number = 0;
    return ::read(reports_.get(), &number, sizeof number) == sizeof number ? std::optional(number)
                                                                           : std::nullopt;
  }

 private:
  pid_t id_ = 0;
  kw::Descriptor reports_;
};

}  // namespace stored
