#include "bridge/recovery/workbench.hpp"

#include <algorithm>
#include <iterator>
#include <limits>

#include "runtime/access.hpp"

namespace kw::detail {
namespace {

constexpr Version unknown_version = std::numeric_limits<Version>::max();

void read_piece(const LoggedUse& use, const Piece& piece, std::span<std::byte> to) {
  if (piece.writer) {
    piece.writer->read_output(use.buffer, piece.range, to.data());
  } else if (piece.snapshot) {
    piece.snapshot->read(piece.range, to.data());
  } else {
    std::ranges::fill(to, std::byte{0});
  }
}

}  // namespace

void Workbench::StandIn::mark(const Range& range, Version version) {
  auto& versions = versions_by_begin;
  const auto after =
      versions.try_emplace(range.end, std::prev(versions.upper_bound(range.end))->second).first;
  versions.erase(versions.lower_bound(range.begin), after);
  versions.emplace(range.begin, version);
}

BufferUse Workbench::StandIn::use(const LoggedUse& logged) const {
  return {.buffer = Access::state(buffer).buffer.get(),
          .range = logged.range,
          .reads = logged.reads,
          .writes = logged.writes,
          .parameter = logged.parameter};
}

bool Workbench::holds(const LoggedUse& use, const Range& range, Version version) const {
  const auto stand_in = stand_ins_.find(use.buffer);
  if (stand_in == stand_ins_.end()) return false;
  const auto& versions = stand_in->second.versions_by_begin;
  return std::all_of(std::prev(versions.upper_bound(range.begin)), versions.lower_bound(range.end),
                     [&](const auto& part) { return part.second == version; });
}

std::vector<BufferUse> Workbench::set_up(const Entry& entry) {
  std::vector<BufferUse> uses;
  for (const LoggedUse& use : entry.uses) {
    if (!stand_ins_.contains(use.buffer))
      stand_ins_.emplace(use.buffer, StandIn{UntypedBuffer(use.buffer_size, 1, use.alignment)});
    uses.push_back(stand_ins_.at(use.buffer).use(use));
  }
  for (const Piece& piece : entry.inputs) {
    const LoggedUse& use = entry.uses[piece.use];
    if (holds(use, piece.range, piece.version())) continue;
    StandIn& stand_in = stand_ins_.at(use.buffer);
    stand_in.mark(piece.range, unknown_version);
    stand_in.buffer.view(piece.range.begin, piece.range.size())
        .write_in_place([&](std::span<std::byte> bytes) { read_piece(use, piece, bytes); });
    stand_in.mark(piece.range, piece.version());
  }
  return uses;
}

void Workbench::keep_output(const Entry& entry) {
  for (const LoggedUse& use : entry.uses) {
    if (use.writes) stand_ins_.at(use.buffer).mark(use.range, entry.version);
  }
}

void Workbench::drop_output(const Entry& entry) {
  for (const LoggedUse& use : entry.uses) {
    if (use.writes) stand_ins_.erase(use.buffer);
  }
}

std::vector<Piece> Workbench::collect(const Entry& entry) {
  std::vector<Piece> pieces;
  std::exception_ptr loss;
  for (std::size_t index = 0; index < entry.uses.size(); ++index) {
    if (!entry.uses[index].writes) continue;
    const BufferUse use = stand_ins_.at(entry.uses[index].buffer).use(entry.uses[index]);
    Lock lock = lock_runtime();
    const Claim claim(lock, Claim::Kind::use, {&use, 1});
    take_snapshots(
        lock, *use.buffer, use.range, [&](const Segment& segment, std::shared_ptr<const Snapshot> snapshot) {
          if (segment.verdict && segment.verdict->is_bad()) loss = segment.verdict->failures.front()->error();
          pieces.push_back({.use = index, .range = segment.range, .snapshot = std::move(snapshot)});
        });
  }
  if (loss) std::rethrow_exception(loss);
  return pieces;
}

}  // namespace kw::detail
