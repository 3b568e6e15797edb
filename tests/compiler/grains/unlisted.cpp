#include "use.hpp"

struct Stranger {
  int number;
};

#ifdef FORGETS
const bool forgotten = is_embedded<kw::detail::show_layout<Stranger>>();
#endif

int main() {
  const bool has_all = is_embedded<kw::detail::take_turns<plant::Sum<int>>>() &&
                       is_embedded<kw::detail::show_layout<plant::OldSum>>() &&
                       listed_source_has_its_kernels();
  return has_all ? 0 : 1;
}
