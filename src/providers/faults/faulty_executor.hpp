#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <string>

#include <kernway/providers/provider.hpp>

#include "providers/resident.hpp"

namespace kw::providers::faults {

/// Code and recordings are the inner executor's own.
class FaultyExecutor final : public Executor, public ResidentHost {
 public:
  FaultyExecutor(const std::string& provider, std::unique_ptr<Executor> inner)
      : provider_(provider),
        inner_(std::move(inner)),
        is_isolated_(inner_->worker_process_id().has_value()) {}

  [[nodiscard]] const std::string& provider() const { return provider_; }
  /// Unlike worker_process_id(), it also answers after the worker has ended.
  [[nodiscard]] bool is_isolated() const { return is_isolated_; }
  /// Throws kw::DeviceError if the device is lost.
  [[nodiscard]] Executor& working() const;

  /// The first cause stays.
  void lose(std::string cause) noexcept;
  [[nodiscard]] bool is_lost() const { return is_lost_; }
  /// Only once it is lost.
  [[nodiscard]] std::exception_ptr loss(FailureEffect effect) const;

  [[nodiscard]] Limits limits() const override { return inner_->limits(); }
  [[nodiscard]] DeviceSensors sensors() override { return working().sensors(); }
  [[nodiscard]] bool uses_host_memory() const override { return inner_->uses_host_memory(); }
  [[nodiscard]] bool reaches(const Executor& peer) const override;

  Memory allocate(std::uint64_t bytes) override { return working().allocate(bytes); }
  void release(Memory memory) noexcept override { inner_->release(memory); }

  std::unique_ptr<Code> load(const Module& module) override { return working().load(module); }
  void prepare(const Dispatch& dispatch) override { working().prepare(dispatch); }
  std::unique_ptr<Recording> record(std::span<const Dispatch> dispatches) override {
    return working().record(dispatches);
  }
  std::unique_ptr<Queue> create_queue(bool timed) override;
  /// Only if the inner executor is a ResidentHost.
  std::unique_ptr<Resident> make_resident(const Code& code, std::size_t kernel, const ResidentLayout& layout,
                                          Observer& observer) override;
  bool has_library(Routine routine, DataType type) override { return working().has_library(routine, type); }
  bool read_file(const std::string& path, std::uint64_t offset, Place to, std::uint64_t bytes) override {
    return working().read_file(path, offset, to, bytes);
  }

  [[nodiscard]] std::optional<std::int64_t> worker_process_id() const override {
    return inner_->worker_process_id();
  }
  bool kill_worker() noexcept override;
  bool abandon() noexcept override;

  void stop() override { inner_->stop(); }
  bool after_fork() override { return inner_->after_fork(); }

 private:
  const std::string& provider_;
  const std::unique_ptr<Executor> inner_;
  const bool is_isolated_;
  std::once_flag losing_;
  std::atomic<bool> is_lost_ = false;
  std::string cause_of_loss_;
};

}  // namespace kw::providers::faults
