#pragma once

#include <atomic>
#include <string>
#include <string_view>

#include <kernway/providers/provider.hpp>

#include "image/image.hpp"
#include "ir/module.hpp"

namespace kw::providers {

namespace cpu {
class NativeLibrary;
}  // namespace cpu

/// The only kind of Module. Any thread may use it.
class CompiledModule final : public Module {
 public:
  /// Throws kw::Error if the bytes are no image.
  explicit CompiledModule(std::string bytes);
  CompiledModule(const CompiledModule&) = delete;
  CompiledModule& operator=(const CompiledModule&) = delete;
  ~CompiledModule();

  /// For the built-in providers, which may see more than the interface shows.
  static const CompiledModule& of(const Module& module) { return static_cast<const CompiledModule&>(module); }

  [[nodiscard]] const ir::Module& kernels() const { return kernels_; }
  [[nodiscard]] std::string_view checker_ir() const { return image_.checker_ir; }
  [[nodiscard]] const std::vector<image::RefusedKernel>& refused() const { return image_.refused; }
  /// Loads it on first use. Throws kw::Error if the image has nothing that this processor runs.
  [[nodiscard]] const cpu::NativeLibrary& native_code() const;

  [[nodiscard]] std::string_view image() const override { return bytes_; }
  [[nodiscard]] std::string_view ir() const override { return image_.ir; }
  Outcome run_on_host(const Dispatch& dispatch, Observer& observer) const override;

 private:
  const std::string bytes_;
  const image::Image image_;
  const ir::Module kernels_;
  /// Set without a lock, since one held around the dynamic loader could deadlock with it, or with fork.
  mutable std::atomic<const cpu::NativeLibrary*> native_code_ = nullptr;
};

}  // namespace kw::providers
