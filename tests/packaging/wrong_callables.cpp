// Each line with a comment must give one error. `host` is the user's compiler, and `device` is Kernway's.
#include <kernway/kernel.hpp>
#include <kernway/query.hpp>

struct Point {
  float x;
  float y;
};

struct Lookup {
  const int* table;

  int operator()(int index) const { return table[index]; }
};

int twice(int x) { return 2 * x; }

void misuse(const kw::Query<int>& numbers, const kw::Query<Point>& points, const kw::Query<unsigned>& counts,
            [[maybe_unused]] const int* table) {
#ifdef __KERNWAY__
  (void)numbers.where([](int x) { return x > 0; });                          // device: starts with KW_LAMBDA
  (void)numbers.select(Lookup{table});                                       // device: holds a pointer
  (void)numbers.select(KW_LAMBDA()(int x) { return x + kw::global_id(); });  // device: sees one row
#else
  (void)numbers.select(KW_LAMBDA(table)(int x) { return table[x]; });  // host: KW_LAMBDA captures numbers
  (void)numbers.select(&twice);                                        // host: through a pointer
  (void)points.distinct();                                             // host: name the members
  (void)points.order_by();                                             // host: a key is a number
  (void)numbers.join(counts, kw::column<0>, kw::column<0>);            // host: holds every value of the other
#endif
}
