#include <cstdio>

#include <kernway/cluster/cluster.hpp>
#include <kernway/cluster/server.hpp>
#include <kernway/grain.hpp>
#include <kernway/grains/grains.hpp>

struct Add {
  int amount;
};

struct Counter {
  static constexpr std::string_view grain_name = "counter";
  using Messages = kw::Messages<Add>;

  int total = 0;

  int on(const Add& add) { return total += add.amount; }
};

int main() {
  const kw::SiloServer server({.token = "secret"});
  const kw::Grains<Counter> served(server.silo());
  server.start();

  const kw::Cluster cluster({.address = server.address(), .token = "secret"});
  const kw::Grains<Counter> counters(cluster);
  counters.tell(7, Add{2});
  std::printf("%d\n", counters.ask(7, Add{3}).get());
}
