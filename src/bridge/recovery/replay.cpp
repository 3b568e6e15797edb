#include "bridge/recovery/replay.hpp"

#include <algorithm>
#include <map>
#include <mutex>
#include <utility>

#include <pthread.h>

#include "bridge/core.hpp"
#include "bridge/errand.hpp"
#include "bridge/recovery/workbench.hpp"
#include "runtime/access.hpp"

namespace kw::detail {
namespace {

struct Workshop {
  std::mutex mutex;
  Workbench bench;
};

Workshop& workshop() {
  static Workshop& shop = *[] {
    // A thread that the child lacks may have been at work.
    ::pthread_atfork(nullptr, nullptr, [] { std::construct_at(&workshop()); });
    return new Workshop;
  }();
  return shop;
}

/// What stands against an input. A writer that is not rebuilt has nothing against it.
std::shared_ptr<const Verdict> verdict_on(const Entry& entry, const Piece& piece) {
  return piece.writer ? piece.writer->verdict_on(entry.uses[piece.use].buffer, piece.range) : piece.verdict;
}

/// The failures of one use's input that count for the launch, as Launch decides it.
std::vector<std::shared_ptr<Failure>> failures_in(const Entry& entry, std::size_t use) {
  const Moment submitted = entry.original->submitted();
  std::vector<std::shared_ptr<Failure>> found;
  for (const Piece& piece : entry.inputs) {
    const std::shared_ptr<const Verdict> verdict = piece.use == use ? verdict_on(entry, piece) : nullptr;
    if (!verdict) continue;
    for (const std::shared_ptr<Failure>& failure : verdict->failures) {
      const bool counts = entry.uses[use].reads ? failure->spoils_reading_at(submitted)
                                                : failure->outlasts_writing_at(submitted);
      if (counts && std::ranges::find(found, failure) == found.end()) found.push_back(failure);
    }
  }
  return found;
}

std::shared_ptr<Failure> inherited_failure(const Entry& entry) {
  std::shared_ptr<Failure> cause;
  for (std::size_t use = 0; use < entry.uses.size(); ++use) {
    if (!entry.uses[use].reads) continue;
    for (const std::shared_ptr<Failure>& failure : failures_in(entry, use)) {
      if (!cause || (failure->is_lasting && !cause->is_lasting)) cause = failure;
    }
  }
  return cause ? std::make_shared<Failure>(*cause, cause->is_lasting, no_queue) : nullptr;
}

/// Returns whether anything stands against an output.
bool judge_output(Entry& entry, const std::shared_ptr<Failure>& own) {
  bool is_spoilt = false;
  for (std::size_t index = 0; index < entry.uses.size(); ++index) {
    LoggedUse& use = entry.uses[index];
    if (!use.writes) continue;
    const auto verdict = std::make_shared<Verdict>();
    if (!use.reads) verdict->failures = failures_in(entry, index);
    if (own) verdict->failures.push_back(own);
    verdict->is_known = true;
    use.verdict = verdict->is_bad() ? verdict : nullptr;
    is_spoilt |= verdict->is_bad();
  }
  return is_spoilt;
}

/// What a launch that failed for good leaves: the bytes as they were before it.
std::vector<Piece> unchanged_output(const Entry& entry) {
  std::vector<Piece> pieces;
  for (const Piece& input : entry.inputs) {
    const LoggedUse& use = entry.uses[input.use];
    if (!use.writes) continue;
    for (const Piece& piece :
         input.writer ? input.writer->output(use.buffer, input.range) : std::vector{input}) {
      pieces.push_back({.use = input.use, .range = piece.range, .snapshot = piece.snapshot});
    }
  }
  return pieces;
}

std::exception_ptr rebuild_error(const std::exception_ptr& cause) {
  return std::make_exception_ptr(
      RebuildError("a failure spoilt the result of an earlier launch, which cannot be rebuilt until a device "
                   "works again: " +
                       words_of(cause),
                   FailureClass::transient, FailureEffect::not_started));
}

/// First it runs the whole log in haste, and downloads only the end. After any mishap it downloads each
/// launch's output, so that it gets on however often devices fail.
class Replay {
 public:
  explicit Replay(Workbench& bench) : bench_(bench) {}

  std::exception_ptr rebuild(const std::shared_ptr<Entry>& target) {
    if (run_lineage(target)) return nullptr;
    is_careful_ = true;
    bench_.clear();
    run_lineage(target);
    return postponed_.contains(target->version) ? postponed_.at(target->version) : nullptr;
  }

 private:
  /// What both passes know of one entry.
  struct Progress {
    /// Null unless its caller still awaits the outcome.
    std::shared_ptr<Errand> errand;
    std::optional<Itinerary> own_itinerary;
    /// It cannot succeed.
    std::shared_ptr<Failure> failure;
    /// It once succeeded, and may again when devices return.
    bool is_outage = false;
  };

  [[nodiscard]] bool is_at_hand(const Entry& entry, const Piece& piece) const {
    return !piece.writer || piece.writer->is_rebuilt() ||
           bench_.holds(entry.uses[piece.use], piece.range, piece.version());
  }

  bool run_lineage(const std::shared_ptr<Entry>& target) {
    std::map<Version, std::shared_ptr<Entry>> lineage{{target->version, target}};
    for (auto later = lineage.end(); later != lineage.begin();) {
      const Entry& entry = *(--later)->second;
      for (const Piece& piece : entry.inputs) {
        if (!is_at_hand(entry, piece)) lineage.emplace(piece.writer->version, piece.writer);
      }
    }
    // Each entry goes when it is done, and its output with it once its readers are.
    for (; !lineage.empty(); lineage.erase(lineage.begin())) {
      Entry& entry = *lineage.begin()->second;
      if (!postpone_with_input(entry) && !redo(entry, is_careful_ || lineage.size() == 1)) return false;
      progress_.erase(entry.version);
    }
    return true;
  }

  Progress& progress_of(Entry& entry) {
    const auto [place, is_new] = progress_.try_emplace(entry.version);
    Progress& progress = place->second;
    if (!is_new) return progress;
    entry.original->fence.wait();
    if (std::shared_ptr<Errand> errand = entry.errand.lock()) {
      errand->observe();
      if (errand->needs_replay()) progress.errand = std::move(errand);
    }
    if (!progress.errand) progress.own_itinerary.emplace(*entry.core, *entry.call->kernel, nullptr, true);
    const std::shared_ptr<Failure>& failure = entry.original->failure();
    progress.failure = failure && !blames_device(failure->error()) ? failure : entry.given_up;
    return progress;
  }

  /// A caller cannot be kept waiting for devices to return, so a launch that has no outcome yet fails.
  bool postpone_with_input(Entry& entry) {
    const auto input = std::ranges::find_if(entry.inputs, [&](const Piece& piece) {
      return piece.writer && postponed_.contains(piece.writer->version);
    });
    if (input == entry.inputs.end()) return false;
    const std::exception_ptr& error = postponed_[entry.version] = postponed_.at(input->writer->version);
    if (const Progress& progress = progress_of(entry); progress.errand) {
      entry.given_up = progress.failure ? progress.failure : std::make_shared<Failure>(error, false);
      progress.errand->conclude(entry.given_up, false, nullptr);
    }
    return true;
  }

  /// Returns false if the careful pass must take over.
  bool redo(Entry& entry, bool keeps_output) {
    Progress& progress = progress_of(entry);
    const std::shared_ptr<Failure> inherited = progress.failure ? nullptr : inherited_failure(entry);
    if (!inherited) {
      keeps_output |= judge_output(entry, nullptr);
      const auto at_hand = [&](const Piece& piece) { return is_at_hand(entry, piece); };
      while (!progress.failure && std::ranges::all_of(entry.inputs, at_hand)) {
        if (attempt(entry, progress, keeps_output)) return true;
        if (!is_careful_) break;
      }
    }
    if (!is_careful_) return false;
    if (progress.is_outage) {
      postponed_[entry.version] = rebuild_error(progress.failure->error());
      return true;
    }

    const std::shared_ptr<Failure> failure = inherited ? inherited : progress.failure;
    judge_output(entry, failure);
    std::vector<Piece> output = unchanged_output(entry);
    if (progress.errand) progress.errand->conclude(failure, inherited != nullptr, nullptr);
    entry.set_output(std::move(output));
    return true;
  }

  bool attempt(Entry& entry, Progress& progress, bool keeps_output) {
    Itinerary& itinerary = progress.errand ? progress.errand->itinerary() : progress.own_itinerary.value();
    // A caller who was told of success cannot learn that the bytes are old ones.
    const auto fail = [&](const std::exception_ptr& error) {
      progress.failure = std::make_shared<Failure>(error, !progress.errand);
      progress.is_outage = !progress.errand && blames_device(error);
      return false;
    };
    Route* route = nullptr;
    try {
      route = &itinerary.next();
    } catch (const Error&) {
      return fail(std::current_exception());
    }

    bool is_inherited = false;
    try {
      const std::shared_ptr<const Attempt> done = launch(entry, progress, *route);
      // What an earlier replay left on a device may have been lost since.
      is_inherited = done->failed_through_its_input() && !is_careful_;
      if (done->failure()) std::rethrow_exception(done->failure()->error());
      bench_.keep_output(entry);
      std::vector<Piece> output = keeps_output ? bench_.collect(entry) : std::vector<Piece>{};
      // In this order, since whoever finds the entry rebuilt takes the errand to be over.
      if (progress.errand) progress.errand->conclude(nullptr, false, done.get());
      if (keeps_output) entry.set_output(std::move(output));
      return true;
    } catch (...) {
      bench_.drop_output(entry);
      const std::exception_ptr error = std::current_exception();
      if (!blames_device(error)) return fail(error);
      if (progress.errand) {
        progress.errand->attempt_failed(error, is_inherited);
      } else if (!is_inherited) {
        itinerary.failed(error);
      }
      return false;
    }
  }

  std::shared_ptr<const Attempt> launch(Entry& entry, const Progress& progress, Route& route) {
    const std::vector<BufferUse> uses = bench_.set_up(entry);
    // A launch that has had its outcome has also had its say.
    const auto sink = progress.errand ? progress.errand->print_sink
                                      : std::make_shared<const PrintSink>([](std::string_view) {});
    const auto attempt = std::make_shared<Attempt>(route, entry.call, sink);
    entry.core->telemetry.note(Incident::replay, route.device);
    const Queue queue = route.new_queue();
    Attempt::queue(attempt, *Access::state(queue), uses);
    attempt->fence.wait();
    return attempt;
  }

  Workbench& bench_;
  bool is_careful_ = false;
  std::map<Version, Progress> progress_;
  /// The entries that stay in the log for a later replay, and why.
  std::map<Version, std::exception_ptr> postponed_;
};

}  // namespace

std::exception_ptr replay(const std::shared_ptr<Entry>& target) {
  std::exception_ptr error;
  {
    const std::lock_guard lock(workshop().mutex);
    if (!target->is_rebuilt()) error = Replay(workshop().bench).rebuild(target);
  }
  target->core->monitor.clear_workbench_later();
  return error;
}

void clear_workbench() {
  const std::lock_guard lock(workshop().mutex);
  workshop().bench.clear();
}

}  // namespace kw::detail
