#pragma once

#include <atomic>
#include <deque>
#include <memory>
#include <mutex>
#include <vector>

#include "providers/cpu/beacon.hpp"
#include "providers/isolation/worker/served_device.hpp"

namespace kw::providers::isolation {

/// How many commands a channel has finished, over all the queues that it has carried.
struct Progress {
  std::atomic<Ticket> finished = 0;
  cpu::Beacon changed;
};

/// Passes a channel's orders to a queue of the device, and their outcomes back.
///
/// One thread does both: it queues every order that has arrived, and then waits for the oldest command. So a
/// round trip wakes no other thread, and on the CPU this one runs the kernel.
class ServedQueue {
 public:
  ServedQueue(Executor& executor, bool timed, Channel& channel, Progress& progress);
  ServedQueue(const ServedQueue&) = delete;
  ServedQueue& operator=(const ServedQueue&) = delete;
  ~ServedQueue();

  /// Returns when the program closes the queue.
  void serve();

 private:
  class Step;  // NOLINT(*-virtual-class-destructor): it is final.

  bool obey(Reader order);
  void launch(Reader& order);
  void upload(Place to, std::uint64_t bytes);
  void download(Place from, std::uint64_t bytes);
  void follow(const QueueMark& mark);
  /// `on_host` does the work for a device that uses host memory, and `issue` for any other.
  template <class OnHost, class Issue>
  void transfer(OnHost on_host, Issue issue);

  void receive_bytes(std::span<std::byte> to);
  void send_bytes(std::span<const std::byte> from);
  template <class... Values>
  void reply(std::span<const std::byte> bulk, const Values&... values);
  void report(Outcome outcome, bool ends_command);

  Step& new_step(std::size_t staged_bytes, bool ends_command);
  template <class Issue>
  void submit(Step& step, Issue issue);
  void await_oldest();
  void await_all();
  void retire_through(Ticket ticket);

  Executor& executor_;
  const bool uses_host_memory_;
  const std::unique_ptr<Queue> queue_;
  Channel& channel_;
  Progress& progress_;

  std::deque<std::unique_ptr<Step>> steps_;
  std::vector<std::unique_ptr<Step>> spare_steps_;
  std::size_t staged_bytes_ = 0;

  std::mutex replying_;
  Writer reply_;
  /// Of an earlier piece of the transfer that is finishing.
  std::exception_ptr first_error_;
};

}  // namespace kw::providers::isolation
