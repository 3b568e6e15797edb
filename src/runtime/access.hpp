#pragma once

#include <utility>

namespace kw::detail {

/// The runtime's way past the private parts of the public handles.
struct Access {
  template <class Handle>
  static const auto& state(const Handle& handle) {
    return handle.state_;
  }

  template <class Handle, class State>
  static Handle make(State state) {
    Handle handle;
    handle.state_ = std::move(state);
    return handle;
  }

  /// For a handle whose default constructor does real work.
  template <class Handle, class State>
  static Handle construct(State& state) {
    return Handle(state);
  }
};

}  // namespace kw::detail
