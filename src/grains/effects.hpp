#pragma once

#include <cstdint>
#include <exception>
#include <memory>
#include <span>
#include <unordered_map>

#include <kernway/runtime/module.hpp>

#include "grains/outputs.hpp"
#include "grains/post/letter.hpp"

namespace kw::detail {

class Engine;

/// A turn that is over.
struct TakenTurn {
  Population& population;
  const Word* key;
  Stamp stamp;
  std::uint16_t wave;
  /// Null unless it was asked.
  Promise* promise;
};

/// The error of a turn whose actions are one of the fail_ records; null for any other turn. `kernel` has run
/// it.
std::exception_ptr failure_in(std::span<const Word> actions, const Kernel& kernel, const Schema& schema);

/// Carries out what turns ask of the silo. For the silo's thread.
class Effects {
 public:
  explicit Effects(Engine& engine) : engine_(engine) {}

  /// Keeps an ask's promise until answer().
  void expect(std::shared_ptr<Promise> promise);

  /// The actions of a turn that succeeded.
  void apply(const TakenTurn& turn, std::span<const Word> actions);
  void fail(const TakenTurn& turn, const std::exception_ptr& error);
  /// After either of those, if any: the ask is over.
  void answer(Promise* promise);
  /// Of the silo as a whole.
  void report(const std::exception_ptr& error);

  /// Hands the outputs so far to the courier, or to the next checkpoint.
  void dispatch();
  /// Fails all asks that have no outcome.
  void abandon(const std::exception_ptr& error);

 private:
  void send(const TakenTurn& turn, Word action, std::span<const Word> operands);
  void emit(const TakenTurn& turn, std::uint32_t kind, std::span<const Word> event);
  void report(const TakenTurn& turn, const std::exception_ptr& error);

  Engine& engine_;
  std::unordered_map<const Promise*, std::shared_ptr<Promise>> open_;
  Outputs outputs_;
};

}  // namespace kw::detail
