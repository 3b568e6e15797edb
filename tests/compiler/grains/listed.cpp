#include "use.hpp"

namespace {

struct Counter {
  static constexpr std::string_view grain_name = "counter";
  using Messages = kw::Messages<Word>;

  int count = 0;
  int on(const Word& /*word*/) { return ++count; }
};

}  // namespace

#ifdef HIDES
bool migrates() {
  struct Local {
    int count;
  };
  return is_embedded<kw::detail::show_layout<Local>>();
}
#endif

bool listed_source_has_its_kernels() {
  return is_embedded<kw::detail::take_turns<Counter>>() &&
         is_embedded<kw::detail::take_turns<plant::Sum<int>>>();
}
