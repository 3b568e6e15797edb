#pragma once

#include <tuple>
#include <utility>

#include <kernway/query/aggregates.hpp>
#include <kernway/query/query.hpp>

namespace kw {

/// What Query::group_by gives. Each member makes a query with a row for each group, in ascending order of the
/// keys: a column for each key, then one for each aggregate.
template <class... Keys, class... Columns>
class Groups<std::tuple<Keys...>, Columns...> {
 public:
  /// Takes kw::row_count, kw::sum_of, kw::min_of, kw::max_of and kw::average_of, and computes all in one go.
  template <class... Aggregates>
  [[nodiscard]] auto aggregate(const Aggregates&... aggregates) const {
    return Query<Keys..., typename Aggregates::template Result<Columns...>...>(
        plan_.group_by(keys_, {aggregates.template describe<Columns...>()...}));
  }

  [[nodiscard]] auto count() const { return aggregate(row_count); }

  template <class F>
  [[nodiscard]] auto sum(const F& value) const {
    return aggregate(sum_of(value));
  }

  template <class F>
  [[nodiscard]] auto min(const F& value) const {
    return aggregate(min_of(value));
  }

  template <class F>
  [[nodiscard]] auto max(const F& value) const {
    return aggregate(max_of(value));
  }

  template <class F>
  [[nodiscard]] auto average(const F& value) const {
    return aggregate(average_of(value));
  }

 private:
  friend class Query<Columns...>;

  Groups(const detail::Plan& plan, detail::Functions keys) : plan_(plan), keys_(std::move(keys)) {}

  detail::Plan plan_;
  detail::Functions keys_;
};

}  // namespace kw
