// Ranks the nodes of a directed graph by how often a random walk visits them.
#include <algorithm>
#include <cmath>
#include <fstream>
#include <functional>
#include <iostream>
#include <numeric>
#include <utility>
#include <vector>

#include <kernway/algorithms.hpp>

#include "edge_list.hpp"

namespace {

constexpr double damping = 0.85;
constexpr double tolerance = 1e-10;

struct Graph {
  /// Of each node, in ascending order.
  std::vector<std::uint64_t> ids;
  /// A node's row holds the share that it gets of each other node's rank.
  kw::CsrMatrix<double, std::uint64_t> links;
  kw::Buffer<std::uint64_t> out_degrees;
};

Graph make_graph(std::vector<Edge> edges) {
  std::vector<std::uint64_t> ids;
  for (const Edge& edge : edges) ids.insert(ids.end(), {edge.from, edge.to});
  std::ranges::sort(ids);
  ids = std::vector(ids.begin(), std::unique(ids.begin(), ids.end()));
  const auto node_of = [&](std::uint64_t id) { return std::ranges::lower_bound(ids, id) - ids.begin(); };

  std::ranges::sort(edges, {}, &Edge::to);
  std::vector<std::uint64_t> offsets(ids.size() + 1);
  std::vector<std::uint64_t> out_degrees(ids.size());
  std::vector<std::uint64_t> sources;
  for (const Edge& edge : edges) {
    ++offsets[node_of(edge.to) + 1];
    ++out_degrees[sources.emplace_back(node_of(edge.from))];
  }
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  std::vector<double> shares(sources.size());
  std::ranges::transform(sources, shares.begin(),
                         [&](auto node) { return 1 / static_cast<double>(out_degrees[node]); });
  return {std::move(ids),
          {kw::Buffer{offsets}, kw::Buffer{sources}, kw::Buffer{shares}},
          kw::Buffer{out_degrees}};
}

/// The ranks stay on the device. Each step shrinks their error by the damping at least.
kw::Buffer<double> rank_nodes(const kw::Bridge& bridge, const Graph& graph) {
  const auto nodes = static_cast<double>(graph.ids.size());
  kw::Buffer<double> ranks(graph.ids.size(), 1 / nodes);
  kw::Buffer<double> next(graph.ids.size());
  for (double change = 1; change > tolerance; std::swap(ranks, next)) {
    // From a node without links, the walk jumps anywhere.
    const double stranded = kw::transform_reduce(
        bridge, ranks, graph.out_degrees, 0.0, std::plus{},
        KW_LAMBDA()(double rank, std::uint64_t out_degree) { return out_degree == 0 ? rank : 0.0; });
    const double jumped = (1 - damping + damping * stranded) / nodes;
    kw::sparse_multiply(bridge, graph.links, ranks, next);
    kw::transform(bridge, next, next, KW_LAMBDA(jumped)(double linked) { return damping * linked + jumped; });
    change = kw::transform_reduce(
        bridge, ranks, next, 0.0, std::plus{},
        KW_LAMBDA()(double before, double after) { return std::abs(after - before); });
  }
  return ranks;
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  const std::optional<std::uint64_t> count = arguments.size() == 2 ? parse_number(arguments[1]) : 10;
  if (arguments.empty() || arguments.size() > 2 || arguments[0].starts_with('-') || !count) {
    std::cerr
        << "usage: pagerank EDGES [COUNT]\nPrints the COUNT best nodes, by default 10, with their ranks.\n";
    return 2;
  }
  std::ifstream file(arguments[0]);
  const Graph graph = make_graph(read_edges(file, arguments[0]));

  const kw::Bridge bridge;
  const kw::TopK best = kw::top_k(bridge, rank_nodes(bridge, graph), *count);
  const std::vector ranks = best.values.read();
  const std::vector nodes = best.indices.read();
  for (std::size_t i = 0; i < ranks.size(); ++i) std::cout << graph.ids[nodes[i]] << '\t' << ranks[i] << '\n';
  if (!std::cout.flush()) throw std::runtime_error("cannot write the ranks");
} catch (const std::exception& error) {
  std::cerr << "pagerank: " << error.what() << '\n';
  return 1;
}
