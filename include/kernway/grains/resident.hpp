// What a file needs that defines resident grains: those whose handlers are host code, and that own buffers.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

#include <kernway/algorithms/column.hpp>
#include <kernway/bridge/bridge.hpp>
#include <kernway/grain.hpp>

namespace kw {

/// The base of a resident grain type. That is trivially copyable, and declares what any grain does. Its
/// handlers are `on(message)` or `on(message, kw::ResidentTurn<Grain>&)`.
struct Resident {};

/// Part of a resident grain's state, which stands for one of its buffers. It is empty at first. Copies name
/// the same buffer, which lasts while the state holds one of them.
template <class T>
class ResidentBuffer {
 public:
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }

 private:
  template <class Grain>
  friend class ResidentTurn;

  std::uint64_t id_ = 0;
  std::uint64_t size_ = 0;
  /// Makes the elements' type part of the layout that a store records.
  T element_{};
};

namespace detail {

/// A grain's buffers during a turn. The id 0 stands for an empty one.
class Workspace {
 public:
  [[nodiscard]] virtual const Bridge& bridge() const = 0;
  [[nodiscard]] virtual const Device& device() const = 0;
  [[nodiscard]] virtual UntypedBuffer find(std::uint64_t id) const = 0;
  virtual std::uint64_t keep(UntypedBuffer buffer) = 0;

 protected:
  ~Workspace() = default;
};

template <class T>
inline constexpr bool is_resident_buffer = false;
template <class T>
inline constexpr bool is_resident_buffer<ResidentBuffer<T>> = true;

}  // namespace detail

/// What a resident grain's handler can do, on the thread that calls it. If the handler throws, or one of its
/// launches fails, all of it is undone: the state, the buffers, and what it sent.
template <class Grain>
class ResidentTurn : public Turn<Grain> {
 public:
  ResidentTurn(const Turn<Grain>& turn, detail::Workspace& workspace)
      : Turn<Grain>(turn), workspace_(workspace) {}

  /// The silo's. In a turn, its launches, algorithms and queries go to device() first.
  [[nodiscard]] const Bridge& bridge() const { return workspace_.bridge(); }
  [[nodiscard]] const Device& device() const { return workspace_.device(); }

  /// `count` zeroed elements.
  template <class T, detail::Count Count>
  [[nodiscard]] ResidentBuffer<T> allocate(Count count) {
    return keep(Buffer<T>(count));
  }

  /// Takes the buffer over. It copies one that is a view, or that has other handles.
  template <class T>
  [[nodiscard]] ResidentBuffer<T> keep(Buffer<T> buffer) {
    ResidentBuffer<T> kept;
    kept.size_ = buffer.size();
    UntypedBuffer bytes = std::exchange(buffer, Buffer<T>()).untyped();
    kept.id_ = workspace_.keep(std::move(bytes));
    return kept;
  }

  /// The handle must not be used after the turn. Throws kw::Error if the buffer is not this grain's.
  template <class T>
  [[nodiscard]] Buffer<T> buffer(const ResidentBuffer<T>& kept) const {
    return detail::Column{workspace_.find(kept.id_), {}}.template as<T>();
  }

  /// As Bridge::launch, and a kw::ResidentBuffer may be an argument. The turn ends when its launches have.
  template <auto kernel, class... Arguments>
  Event launch(const LaunchShape& shape, Arguments&&... arguments) const {
    return bridge().template launch<kernel>(shape, opened(std::forward<Arguments>(arguments))...);
  }
  template <auto kernel, class... Arguments>
  Event launch(const Extent& items, Arguments&&... arguments) const {
    return launch<kernel>(LaunchShape{.items = items}, std::forward<Arguments>(arguments)...);
  }
  template <class... Arguments>
  Event launch(const Kernel& kernel, const LaunchShape& shape, Arguments&&... arguments) const {
    return bridge().launch(kernel, shape, opened(std::forward<Arguments>(arguments))...);
  }
  template <class... Arguments>
  Event launch(const Kernel& kernel, const Extent& items, Arguments&&... arguments) const {
    return launch(kernel, LaunchShape{.items = items}, std::forward<Arguments>(arguments)...);
  }

 private:
  template <class Given>
  decltype(auto) opened(Given&& given) const {
    if constexpr (detail::is_resident_buffer<std::remove_cvref_t<Given>>) {
      return buffer(given);
    } else {
      return std::forward<Given>(given);
    }
  }

  detail::Workspace& workspace_;
};

}  // namespace kw
