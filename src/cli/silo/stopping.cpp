#include "cli/silo/stopping.hpp"

#include <poll.h>

#include <atomic>
#include <csignal>

#include <kernway/base/error.hpp>

#include "cli/program.hpp"
#include "cli/signals.hpp"
#include "platform/sockets.hpp"
#include "platform/thread.hpp"

namespace kw::cli {
namespace {

std::atomic<bool> is_serving;
std::atomic<bool> has_had_signal;
/// They stay open until the process ends.
int request_reader = -1;
int request_writer = -1;

void request_stop() {
  if (!is_serving) ::_exit(0);
  platform::send_byte(request_writer, 0);
}

void on_stop_signal(int /*number*/) {
  const int interrupted_error = errno;
  if (has_had_signal.exchange(true)) {
    constexpr std::string_view text =
        "kernway: error: a second signal ended the drain; what was not durable is lost\n";
    [[maybe_unused]] const ssize_t written = ::write(STDERR_FILENO, text.data(), text.size());
    ::_exit(failure_status);
  }
  request_stop();
  errno = interrupted_error;
}

void read_stdin_to_its_end() {
  std::array<char, 4096> ignored{};
  while (true) {
    // The parent may have made it non-blocking.
    pollfd input{.fd = STDIN_FILENO, .events = POLLIN};
    ::poll(&input, 1, -1);
    const ssize_t length = ::read(STDIN_FILENO, ignored.data(), ignored.size());
    if (length == 0 || (length < 0 && errno != EINTR && errno != EAGAIN)) return;
  }
}

}  // namespace

void listen_for_stop(bool watches_stdin) {
  platform::Ends ends = platform::create_socket_pair();
  if (!ends[0]) throw Error("cannot make a pair of sockets: " + system_message());
  request_reader = ends[0].release();
  request_writer = ends[1].release();

  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : stop_signals) {
    // As under nohup.
    if (std::signal(signal, on_stop_signal) == SIG_IGN && signal == SIGHUP) std::signal(signal, SIG_IGN);
    sigaddset(&signals, signal);
  }
  ::pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);

  if (!watches_stdin) return;
  platform::Thread([] {
    read_stdin_to_its_end();
    request_stop();
  }).detach();
}

void begin_serving() { is_serving = true; }

bool wait_for_stop(std::chrono::milliseconds longest) {
  pollfd requests{.fd = request_reader, .events = POLLIN};
  return ::poll(&requests, 1, static_cast<int>(longest.count())) > 0 || has_had_signal;
}

}  // namespace kw::cli
