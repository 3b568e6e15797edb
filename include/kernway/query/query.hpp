// A query describes rows of one or more columns. Its callables take one parameter for each column.
//
// It is an immutable value that any thread may use. Nothing runs until a terminal such as sum() or
// to_buffers() is called, which reads the buffers as they are then and returns when it has finished.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include <kernway/algorithms/explanation.hpp>
#include <kernway/algorithms/reduce.hpp>
#include <kernway/query/aggregates.hpp>
#include <kernway/query/keys.hpp>
#include <kernway/query/plan.hpp>

namespace kw {

template <class... Columns>
class OrderedQuery;
template <class Keys, class... Columns>
class Groups;

template <class... Columns>
class Query {
  static_assert(sizeof...(Columns) > 0, "a query needs at least one column");

  static constexpr bool has_one_column = sizeof...(Columns) == 1;
  using First = std::tuple_element_t<0, std::tuple<Columns...>>;
  template <class F>
  using ResultOf = detail::ResultOf<F, Columns...>;

 public:
  /// An element of to_vector().
  using Row = std::conditional_t<has_one_column, First, std::tuple<Columns...>>;

  /// Queries start with kw::from.
  explicit Query(const detail::Plan& plan) : plan_(plan) {}

  template <class F>
  [[nodiscard]] Query where(const F& predicate) const {
    return Query(plan_.where(detail::function_of<bool, Columns...>(predicate)));
  }

  /// Each function makes one column.
  template <class... F>
  [[nodiscard]] Query<ResultOf<F>...> select(const F&... functions) const {
    return Query<ResultOf<F>...>(plan_.select({detail::function_of<ResultOf<F>, Columns...>(functions)...}));
  }

  template <detail::Count Count>
  [[nodiscard]] Query take(Count count) const {
    return Query(plan_.take(detail::to_size(count)));
  }

  template <detail::Count Count>
  [[nodiscard]] Query skip(Count count) const {
    return Query(plan_.skip(detail::to_size(count)));
  }

  /// The first row with each key, in their order. Without keys, whole rows are compared.
  template <class... F>
  [[nodiscard]] Query distinct(const F&... keys) const {
    static_assert(sizeof...(F) > 0 ||
                      ((detail::Scalar<Columns> || std::has_unique_object_representations_v<Columns>) && ...),
                  "equal structs with floats or padding may differ in their bytes; name the members to "
                  "compare, as in distinct(&Point::x, &Point::y)");
    static_assert(sizeof...(F) > 0 || ((sizeof(Columns) <= 128) && ...),
                  "structs of more than 128 bytes are not compared whole; name the members to compare");
    return Query(plan_.distinct({detail::key_of<Columns...>(keys)...}));
  }

  /// Stable, with NaN last.
  template <class F = std::identity>
  [[nodiscard]] OrderedQuery<Columns...> order_by(const F& key = {}, Order order = Order::ascending) const {
    return OrderedQuery<Columns...>(plan_.order_by(detail::key_of<Columns...>(key), order));
  }

  template <class F = std::identity>
  [[nodiscard]] OrderedQuery<Columns...> order_by_descending(const F& key = {}) const {
    return order_by(key, Order::descending);
  }

  template <class... F>
  [[nodiscard]] Groups<std::tuple<ResultOf<F>...>, Columns...> group_by(const F&... keys) const {
    static_assert(sizeof...(F) > 0, "group_by needs a key, such as kw::column<0>");
    return {plan_, {detail::key_of<Columns...>(keys)...}};
  }

  /// A row of both sides' columns for each pair with equal keys, in the order of this side and then of the
  /// other. A key is a callable, or a std::tuple of them. Both sides run on this side's target.
  template <class... Right, class LeftKey, class RightKey>
  [[nodiscard]] Query<Columns..., Right...> join(const Query<Right...>& right, const LeftKey& left_key,
                                                 const RightKey& right_key) const {
    return Query<Columns..., Right...>(joined(detail::JoinKind::inner, right, left_key, right_key));
  }

  /// The rows whose key the other side has.
  template <class... Right, class LeftKey, class RightKey>
  [[nodiscard]] Query semi_join(const Query<Right...>& right, const LeftKey& left_key,
                                const RightKey& right_key) const {
    return Query(joined(detail::JoinKind::semi, right, left_key, right_key));
  }

  /// The rows whose key the other side lacks.
  template <class... Right, class LeftKey, class RightKey>
  [[nodiscard]] Query anti_join(const Query<Right...>& right, const LeftKey& left_key,
                                const RightKey& right_key) const {
    return Query(joined(detail::JoinKind::anti, right, left_key, right_key));
  }

  /// The same query for another device, queue or bridge.
  [[nodiscard]] Query on(const Target& target) const { return Query(plan_.on(target)); }

  // The terminals.

  [[nodiscard]] std::uint64_t count() const { return plan_.count(); }
  [[nodiscard]] bool any() const { return plan_.any(); }

  template <class F>
  [[nodiscard]] bool any(const F& predicate) const {
    return where(predicate).any();
  }

  /// True if there are no rows.
  template <class F>
  [[nodiscard]] bool all(const F& predicate) const {
    return plan_.all(detail::function_of<bool, Columns...>(predicate));
  }

  /// In the type that kw::sum_of gives. The sum of nothing is 0.
  template <class F = std::identity>
  [[nodiscard]] detail::SumOf<ResultOf<F>> sum(const F& value = {}) const {
    return fold(sum_of(value)).value_or(0);
  }

  template <class F = std::identity>
  [[nodiscard]] std::optional<ResultOf<F>> min(const F& value = {}) const {
    return fold(min_of(value));
  }

  template <class F = std::identity>
  [[nodiscard]] std::optional<ResultOf<F>> max(const F& value = {}) const {
    return fold(max_of(value));
  }

  template <class F = std::identity>
  [[nodiscard]] std::optional<double> average(const F& value = {}) const {
    return plan_.average(average_of(value).template describe<Columns...>().value);
  }

  /// As std::reduce: `operation` combines two values of T, either of which may be a partial result, in any
  /// order.
  template <class T, class F>
  [[nodiscard]] T aggregate(const T& initial, const F& operation) const {
    static_assert(has_one_column, "aggregate takes one column; select it first");
    detail::require_room_in_initial_value<First, T>();
    const std::optional<detail::Value> folded =
        plan_.fold(detail::function_of<T, First>(std::identity{}), detail::function_of<T, T, T>(operation));
    return folded ? static_cast<T>(operation(initial, folded->template as<T>())) : initial;
  }

  /// New buffers, whose contents stay on the device.
  [[nodiscard]] std::tuple<Buffer<Columns>...> to_buffers() const {
    const std::vector<detail::Column> columns = plan_.run();
    auto column = columns.begin();
    return std::tuple<Buffer<Columns>...>{(column++)->template as<Columns>()...};
  }

  [[nodiscard]] Buffer<First> to_buffer() const {
    static_assert(has_one_column, "this query has several columns; use to_buffers, or select one");
    return std::get<0>(to_buffers());
  }

  /// Brings the rows to the host.
  [[nodiscard]] std::vector<Row> to_vector() const {
    if constexpr (has_one_column) {
      return to_buffer().read();
    } else {
      const auto zip = [](const std::vector<Columns>&... columns) {
        std::vector<Row> rows;
        const std::size_t size = std::get<0>(std::tie(columns...)).size();
        rows.reserve(size);
        for (std::size_t i = 0; i < size; ++i) rows.emplace_back(columns[i]...);
        return rows;
      };
      return std::apply([&](const auto&... buffers) { return zip(buffers.read()...); }, to_buffers());
    }
  }

  /// Runs to_buffers(), and tells what it did.
  [[nodiscard]] Explanation explain() const {
    return explain([](const Query& query) { return query.to_buffers(); });
  }

  /// Runs another terminal, as in `explain([](auto query) { return query.sum(); })`.
  template <class Terminal>
  [[nodiscard]] Explanation explain(const Terminal& terminal) const {
    return kw::explain(plan_.target(), [&](const Target& recorder) { (void)terminal(on(recorder)); });
  }

 private:
  template <class... Others>
  friend class Query;
  friend class OrderedQuery<Columns...>;

  template <class... Right, class LeftKey, class RightKey>
  [[nodiscard]] detail::Plan joined(detail::JoinKind kind, const Query<Right...>& right,
                                    const LeftKey& left_key, const RightKey& right_key) const {
    detail::JoinKeys<Columns...> keys;
    keys.template add_all<Right...>(detail::key_list(left_key), detail::key_list(right_key));
    return plan_.join(kind, right.plan_, std::move(keys.left), std::move(keys.right));
  }

  template <class Of, class Result = typename Of::template Result<Columns...>>
  [[nodiscard]] std::optional<Result> fold(const Of& aggregate) const {
    const std::optional<detail::Value> folded = plan_.fold(aggregate.template describe<Columns...>());
    return folded ? std::optional(folded->template as<Result>()) : std::nullopt;
  }

  detail::Plan plan_;
};

template <class... Columns>
class OrderedQuery : public Query<Columns...> {
 public:
  using Query<Columns...>::Query;

  /// Orders the rows that are equal in the keys so far.
  template <class F>
  [[nodiscard]] OrderedQuery then_by(const F& key, Order order = Order::ascending) const {
    return OrderedQuery(this->plan_.then_by(detail::key_of<Columns...>(key), order));
  }

  template <class F>
  [[nodiscard]] OrderedQuery then_by_descending(const F& key) const {
    return then_by(key, Order::descending);
  }
};

/// The rows of equally long buffers, with a column for each.
template <class... Columns>
[[nodiscard]] Query<Columns...> from(const Target& target, const Buffer<Columns>&... columns) {
  return Query<Columns...>(detail::Plan(target, {detail::Column::of(columns)...}));
}

}  // namespace kw
