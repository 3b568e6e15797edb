#include <kernway/cluster/cluster.hpp>

#include "grains/grain_type.hpp"
#include "python/core/options.hpp"
#include "python/grains/bindings.hpp"
#include "python/grains/silo.hpp"

namespace kw::python {
namespace {

/// Shared, since a wait that Ctrl-C has ended goes on by itself.
struct SharedCluster {
  std::shared_ptr<const Cluster> cluster;
};

SharedCluster connect_to_cluster(const nb::dict& keywords) {
  ClusterOptions options;
  read_options("Cluster", keywords,
               {{"database", options.database},
                {"address", options.address},
                {"name", options.name},
                {"token", options.token},
                {"tls_ca", options.tls_ca},
                {"max_queued_mb", options.max_queued_mb},
                {"when_full", options.when_full, {"block", "reject"}},
                {"stall_timeout", options.stall_timeout},
                {"on_failure", [&](nb::handle f) { options.on_failure = failure_listener(f); }}});
  return {wait_for_silo([options] { return std::make_shared<const Cluster>(options); })};
}

template <void (Cluster::*method)() const>
void wait_for_cluster(const SharedCluster& shared) {
  wait_for_silo([cluster = shared.cluster] { ((*cluster).*method)(); });
}

Producer producer_of_cluster(const SharedCluster& shared, nb::handle name) {
  return wait_for_silo([cluster = shared.cluster, name = value_from<std::string>(name, "a producer's name")] {
    return cluster->producer(name);
  });
}

detail::UntypedGrains grains_of_cluster(const SharedCluster& shared, const detail::GrainType& type) {
  return wait_for_silo(
      [cluster = shared.cluster, kernel = type.kernel] { return detail::UntypedGrains(*cluster, kernel); });
}

}  // namespace

void bind_clusters(nb::module_& module) {
  nb::class_<SharedCluster>(module, "Cluster")
      .def_static("connect", connect_to_cluster)
      .def("flush", wait_for_cluster<&Cluster::flush>)
      .def("checkpoint", wait_for_cluster<&Cluster::checkpoint>)
      .def("close", wait_for_cluster<&Cluster::close>)
      .def("abandon", wait_for_cluster<&Cluster::abandon>)
      .def("producer", producer_of_cluster, nb::arg("name").none())
      .def("grains", grains_of_cluster)
      .def("shards", [](const SharedCluster& shared) { return shared.cluster->shards(); });
}

}  // namespace kw::python
