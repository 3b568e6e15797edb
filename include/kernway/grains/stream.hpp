// What a file needs that defines stream grains.
#pragma once

#include <kernway/grain.hpp>

namespace kw {

/// The base of a stream grain type, which adds a `grain_name`, perhaps a `Key`, and no data. Other grains may
/// send it items.
template <class Item, class Result = Item>
struct StreamGrain {
  using Input = Item;
  using Output = Result;
  using Messages = kw::Messages<Item>;
  using Events = kw::Events<Result>;
};

}  // namespace kw
