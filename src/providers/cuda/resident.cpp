#include "providers/cuda/resident.hpp"

#include <array>
#include <atomic>
#include <optional>

#include "providers/cuda/parameters.hpp"
#include "providers/cuda/reports.hpp"
#include "providers/spinner.hpp"

namespace kw::providers::cuda {
namespace {

/// A poll crosses the bus, so this is a fraction of a second. It ends the kernel even if the thread that
/// should park it is stuck in the driver, behind another library's call that waits for the kernel.
constexpr std::uint64_t most_steps_of_a_stay = 1 << 17;

class CudaResident final : public Resident {
 public:
  CudaResident(const Card& card, const providers::Code& code, std::size_t kernel,
               const ResidentLayout& layout, Observer& observer)
      : card_(card),
        context_(card.context),
        driver_(context_.driver()),
        layout_(layout),
        observer_(observer),
        dispatch_{&code, kernel, {1, 1, 1}, {1, 1, 1}, 0, arguments_},
        kernel_(CudaCode::kernel_of(dispatch_)),
        stream_(context_.create_stream()),
        mailbox_(context_.allocate_pinned(layout.mailbox_words * sizeof(std::uint64_t))),
        table_(context_.allocate(layout.table_words * sizeof(std::uint64_t))),
        board_(context_, 1) {
    if (kernel_.prints()) log_.emplace(context_);
    const Binding steps{.value = std::as_bytes(std::span(&most_steps_of_a_stay, 1))};
    arguments_ = {Binding{{context_.address_on_card(mailbox_.get())}, layout.mailbox_words, {}},
                  Binding{{table_.get()}, layout.table_words, {}}, steps, steps};
    plan_ = kernel_.plan(dispatch_);
    context_.add_stream(stream_.get());
    driver_.parking.add(word(layout_.stop_word));
  }
  CudaResident(const CudaResident&) = delete;
  CudaResident& operator=(const CudaResident&) = delete;

  ~CudaResident() override {
    park();
    for (Spinner spinner; is_staying_ && !is_abandoned(context_) && query() == api::Result::not_ready;)
      spinner.pause();
    driver_.parking.remove(word(layout_.stop_word));
    context_.remove_stream(stream_.get());
  }

  std::span<std::uint64_t> mailbox() override { return {&word(0), layout_.mailbox_words}; }

  void write_table(std::span<const std::uint64_t> table) override {
    context_.throw_if_lost();
    context_.write(std::as_bytes(table), table_.get());
  }

  bool start() override {
    context_.throw_if_lost();
    std::atomic_ref(word(layout_.begun_word)).store(0);
    if (!driver_.parking.let_start(word(layout_.stop_word))) return false;
    const Current current(context_);
    const Extras extras{.board = &board_, .log = log_ ? &*log_ : nullptr};
    parameters_.for_each_piece(kernel_, plan_, dispatch_, extras, card_.limits.grid,
                               [&](const api::KernelNode& node) {
                                 context_.check(driver_.launch(node, stream_.get()), kernel_.action());
                               });
    is_staying_ = true;
    return true;
  }

  bool advance() override {
    if (!is_staying_) return false;
    context_.throw_if_lost();
    const api::Result result = query();
    if (result == api::Result::not_ready) return true;
    is_staying_ = false;
    context_.check(result, "run a resident kernel", FailureEffect::may_have_written);
    if (log_) log_->deliver(kernel_.facts(), observer_);
    if (board_.collect(0, dispatch_.items)) throw_resident_fault();
    return false;
  }

  void park() noexcept override { std::atomic_ref(word(layout_.stop_word)).store(1); }
  [[nodiscard]] bool has_begun() const override {
    return std::atomic_ref(word(layout_.begun_word)).load() != 0;
  }

  bool cancel() noexcept override {
    park();
    return false;
  }

 private:
  [[nodiscard]] std::uint64_t& word(std::size_t place) const {
    return static_cast<std::uint64_t*>(mailbox_.get())[place];
  }

  [[nodiscard]] api::Result query() const {
    const Current current(context_);
    return driver_.stream_query(stream_.get());
  }

  const Card& card_;
  const Context& context_;
  const Driver& driver_;
  const ResidentLayout layout_;
  Observer& observer_;
  std::array<Binding, 4> arguments_;
  const Dispatch dispatch_;
  Kernel& kernel_;
  const Owned<api::Stream> stream_;
  const Owned<void*> mailbox_;
  const Owned<api::Address> table_;
  const ReportBoard board_;
  std::optional<PrintLog> log_;
  Plan plan_{};
  Parameters parameters_;
  bool is_staying_ = false;
};

}  // namespace

std::unique_ptr<Resident> make_resident(const Card& card, const providers::Code& code, std::size_t kernel,
                                        const ResidentLayout& layout, Observer& observer) {
  return std::make_unique<CudaResident>(card, code, kernel, layout, observer);
}

}  // namespace kw::providers::cuda
