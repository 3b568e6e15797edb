#include "bridge/batching/batch_runner.hpp"

#include <algorithm>
#include <cstring>

#include <fmt/format.h>

#include "bridge/error_as.hpp"
#include "bridge/steering.hpp"

namespace kw::detail {

BatchRunner::BatchRunner(const Bridge& bridge, SlottedCall call, std::shared_ptr<RequestQueue> queue,
                         bool may_merge)
    : bridge_(bridge),
      call_(std::move(call)),
      queue_(std::move(queue)),
      may_merge_(may_merge),
      offsets_parameter_(call_.find(SlotRole::offsets)) {}

void BatchRunner::serve_until_closed() {
  for (std::vector<BatchRequest*> batch; queue_->take(batch);) serve(batch);
}

// Only a request that has failed alone gets an error, which then speaks of its own elements. The window
// shrinks while failures are frequent, so a batch of nothing but bad requests costs a launch for each.
void BatchRunner::serve(Requests requests) {
  for (std::size_t window = requests.size(); !requests.empty();) {
    if (requests.front()->has_outcome) {
      requests = requests.subspan(1);
      continue;
    }
    const Requests part = requests.first(may_merge_ ? std::min(window, requests.size()) : 1);
    LaunchReport report = launch(part);
    if (!report.error || part.size() == 1) {
      window = report.error ? 1 : part.size() * 2;
      queue_->deliver(part, std::move(report));
      requests = requests.subspan(part.size());
    } else if (const std::optional<KernelError> error = error_as<KernelError>(report.error)) {
      window = part.size() / 2;
      std::swap(part.front(), part[std::min(request_of_item(error->item()[0]), part.size() - 1)]);
      queue_->deliver(part.first(1), launch(part.first(1)));
    } else {
      // Any request may be endless, too large or deadly. Halving could fail often enough in a row to open
      // the kernel's breaker; growing puts successes between the failures.
      window = 1;
    }
  }
}

std::size_t BatchRunner::request_of_item(std::size_t item) const {
  return offsets_parameter_ != nullptr ? item
                                       : std::ranges::upper_bound(offsets_, item) - offsets_.begin() - 1;
}

UntypedBuffer BatchRunner::pack_offsets() const {
  if (offsets_parameter_ == nullptr) return {};
  const ir::Layout& layout = offsets_parameter_->layout;
  const unsigned bits = 8 * layout.size - (layout.kind == ir::Layout::Kind::signed_integer ? 1 : 0);
  if (bits < 64 && offsets_.back() >> bits != 0) {
    call_.refuse(fmt::format("a request has {} elements, which does not fit the offsets of type {}",
                             offsets_.back(), layout.name));
  }
  UntypedBuffer buffer = roomy_buffer(offsets_.size(), layout);
  buffer.write_in_place([&](std::span<std::byte> bytes) {
    for (std::size_t i = 0; i < offsets_.size(); ++i)
      std::memcpy(&bytes[i * layout.size], &offsets_[i], layout.size);
  });
  return buffer;
}

LaunchReport BatchRunner::launch(Requests requests) {
  const std::shared_ptr<Interruption> interruption = queue_->begin_launch(requests);
  const Interruption::Scope scope(*interruption);
  LaunchReport report = compute(requests);
  queue_->end_launch();
  return report;
}

// Each launch has new buffers, so that nothing of an earlier batch can show in a later one.
LaunchReport BatchRunner::compute(Requests requests) {
  LaunchReport report;
  try {
    offsets_.assign(1, 0);
    for (const BatchRequest* request : requests)
      offsets_.push_back(offsets_.back() + request->bytes.size() / call_.input().size);
    UntypedBuffer input = roomy_buffer(offsets_.back(), call_.input());
    input.write_in_place([&](std::span<std::byte> bytes) {
      char* next = reinterpret_cast<char*>(bytes.data());
      for (const BatchRequest* request : requests) next = std::ranges::copy(request->bytes, next).out;
    });

    const std::size_t items = offsets_parameter_ != nullptr ? requests.size() : offsets_.back();
    const bool has_one_result_each = offsets_parameter_ != nullptr && call_.find(SlotRole::output) != nullptr;
    const ir::Parameter* output = call_.output();
    const ir::Layout& result = output != nullptr ? output->layout : call_.input();
    const UntypedBuffer results =
        output != nullptr ? roomy_buffer(has_one_result_each ? items : offsets_.back(), result) : input;

    queue_->count_launch(requests.size());
    report = launch_steered(bridge_, call_.kernel(), {.items = items},
                            call_.arguments(input, pack_offsets(), results), {.is_remembered = false})
                 .report();
    if (report.error || std::ranges::all_of(requests, &BatchRequest::has_outcome)) return report;
    results.read_in_place([&](std::span<const std::byte> bytes) {
      const char* next = reinterpret_cast<const char*>(bytes.data());
      for (std::size_t i = 0; i < requests.size(); ++i) {
        const std::size_t size = (has_one_result_each ? 1 : offsets_[i + 1] - offsets_[i]) * result.size;
        requests[i]->bytes.assign(std::string_view(next, size));
        next += size;
      }
    });
  } catch (...) {
    report.error = std::current_exception();
  }
  return report;
}

}  // namespace kw::detail
