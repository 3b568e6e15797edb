#include "cluster/server/forwarder.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

namespace kw::cluster {
namespace {

ClusterOptions options_for_peers(const SiloServerOptions& server) {
  return {.name = server.name,
          .token = server.token,
          .tls_ca = server.tls_ca.empty() ? server.tls_certificate : server.tls_ca};
}

/// Messages of one kind that follow each other, as a link takes them.
class Run {
 public:
  Run(Link& link, const KnownType& type, const std::string& producer, const detail::JournalChunk& chunk)
      : link_(link),
        posting_{.type = &type, .producer = &producer, .first = chunk.first, .sent = chunk.stamp} {}

  void add(const detail::JournalRecord& message) {
    const wire::Column::Mode mode = message.key.empty() ? wire::Column::BROADCAST : wire::Column::TELL;
    if (mode != wire::Column::TELL || mode != posting_.mode || message.kind != posting_.kind) end();
    // A migration may have made the chunk larger than a batch.
    if (keys_.size() + messages_.size() >= usual_batch_bytes / 2) end();
    posting_.mode = mode;
    posting_.kind = message.kind;
    const Bytes key = std::as_bytes(message.key);
    const Bytes value = std::as_bytes(message.value).first(posting_.type->schema.messages[message.kind].size);
    keys_.insert(keys_.end(), key.begin(), key.end());
    messages_.insert(messages_.end(), value.begin(), value.end());
    rows_.push_back(static_cast<std::uint32_t>(rows_.size()));
  }

  void end() {
    if (rows_.empty()) return;
    posting_.keys = keys_.empty() ? nullptr : keys_.data();
    posting_.messages = messages_.data();
    posting_.rows = rows_;
    link_.add(posting_);
    posting_.first += rows_.size();
    keys_.clear();
    messages_.clear();
    rows_.clear();
  }

 private:
  Link& link_;
  Posting posting_;
  std::vector<std::byte> keys_;
  std::vector<std::byte> messages_;
  std::vector<std::uint32_t> rows_;
};

}  // namespace

Forwarder::Forwarder(Hosted& hosted)
    : hosted_(hosted),
      router_(options_for_peers(hosted.options), hosted.route().shards(), hosted.directory()) {
  const ClusterOptions usual;
  for (const HostedType& type : hosted.types()) {
    sources_[fmt::format("kernway.shard/{}/{}", hosted.options.shard, type.known.schema.name)] = {
        &type, std::vector<std::uint64_t>(router_.shards())};
  }
  for (detail::Channel shard = 0; shard < router_.shards(); ++shard) {
    links_.push_back(std::make_unique<Link>(
        router_, shard,
        Link::Options{(static_cast<std::size_t>(usual.max_queued_mb) << 20U) / router_.shards(),
                      usual.stall_timeout, std::bind_front(&Forwarder::report, this),
                      std::bind_front(&Forwarder::note_durable, this, shard),
                      std::bind_front(&Hosted::messages_waiting, &hosted)}));
  }
  thread_ = platform::Thread([this] { run(); });
}

Forwarder::~Forwarder() {
  is_stopping_ = true;
  hosted_.journals.ring();
  thread_.join();
  router_.shut();
}

void Forwarder::run() {
  using namespace std::chrono_literals;
  while (!is_stopping_) {
    const std::uint64_t news = hosted_.journals.count();
    bool has_taken = false;
    for (auto& [producer, source] : sources_) {
      for (const auto& [shard, end] : source.type->population->journal.ends()) {
        if (shard < links_.size() && end > source.taken[shard]) has_taken |= take(producer, source, shard);
      }
    }
    if (!has_taken) hosted_.journals.wait_past(news, 1s);
  }
}

bool Forwarder::take(const std::string& producer, Source& source, detail::Channel shard) {
  Link& link = *links_[shard];
  if (!link.has_room()) return false;
  const KnownType& type = source.type->known;
  const detail::JournalChunks chunks = source.type->population->journal.read(shard, source.taken[shard], 1);
  for (const auto& chunk : chunks) {
    Run run(link, type, producer, *chunk);
    detail::for_each_record(chunk->words, type.schema.key.words,
                            [&](const auto& message) { run.add(message); });
    run.end();
    source.taken[shard] = chunk->last();
  }
  return !chunks.empty();
}

void Forwarder::note_durable(detail::Channel shard, const std::string& producer, std::uint64_t number) {
  if (sources_.at(producer).type->population->journal.trim(shard, number)) hosted_.engine().wake();
  hosted_.journals.ring();
}

void Forwarder::report(const std::exception_ptr& refusal) const {
  const auto pass_on = [&engine = hosted_.engine(), refusal] {
    engine.effects.report(refusal);
    engine.effects.dispatch();
  };
  try {
    hosted_.engine().between_rounds(pass_on);
  } catch (const Error&) {  // NOLINT(*-empty-catch): a silo that has ended has worse to tell.
  }
}

std::uint64_t Forwarder::settle(const std::function<void()>& check_waiting) {
  using namespace std::chrono_literals;
  std::vector<std::map<detail::Channel, std::uint64_t>> ends;
  std::uint64_t total = 0;
  for (const HostedType& type : hosted_.types()) {
    ends.push_back(type.population->journal.ends());
    std::erase_if(ends.back(), [&](const auto& end) { return end.first >= links_.size(); });
    for (const auto& [shard, end] : ends.back()) total += end;
  }
  while (true) {
    const std::uint64_t news = hosted_.journals.count();
    bool is_settled = true;
    for (std::size_t type = 0; type < ends.size(); ++type) {
      for (const auto& [shard, end] : ends[type]) {
        if (hosted_.types()[type].population->journal.trimmed(shard) >= end) continue;
        is_settled = false;
        links_[shard]->hasten();
      }
    }
    if (is_settled) return total;
    check_waiting();
    hosted_.journals.wait_past(news, 5ms);
  }
}

}  // namespace kw::cluster
