#include "grains/post/backlog.hpp"

#include <algorithm>
#include <utility>

#include "grains/population.hpp"

namespace kw::detail {
namespace {

void begin_parcel(Parcel& parcel) {
  if (std::exchange(parcel.is_begun, true)) return;
  for (const ProducerMark& mark : parcel.marks) mark.producer->begun = mark.number;
}

/// Callers write their letters before the wave is known.
LetterHeader header_at_front(Parcel& parcel) {
  Word& word = parcel.words[parcel.next];
  auto header = std::bit_cast<LetterHeader>(word);
  if (parcel.is_from_callers && header.wave != parcel.wave) {
    header.wave = parcel.wave;
    word = std::bit_cast<Word>(header);
  }
  return header;
}

}  // namespace

void Backlog::append(Parcel from_callers) {
  from_callers.wave = ledger.open_wave();
  ledger.add({.flags = LetterHeader::from_caller, .wave = from_callers.wave}, from_callers.letters);
  parcels_.push_back(std::move(from_callers));
}

void Backlog::post(Population& target, std::size_t kind, std::uint16_t wave, Stamp sent,
                   std::span<const Word> key, std::span<const Word> message, unsigned flags) {
  LetterHeader header = target.header_for(kind, key.empty() ? flags | LetterHeader::broadcasts : flags);
  header.wave = wave;
  // A parcel never grows past what it reserved, since the round may be looking at its first letters.
  if (parcels_.empty() || parcels_.back().is_from_callers ||
      parcels_.back().words.size() + header.words > Parcel::usual_words) {
    parcels_.emplace_back(Parcel{.is_begun = true}).words.reserve(Parcel::usual_words);
  }
  std::vector<Word>& words = parcels_.back().words;
  words.push_back(std::bit_cast<Word>(header));
  words.push_back(sent.bits);
  if (key.empty()) words.resize(words.size() + target.schema.key.words);
  for (const Word word : key) words.push_back(word);
  words.insert(words.end(), message.begin(), message.end());
  ledger.add(header);
  ++target.counts.posted;
}

void Backlog::deal(Allowance allowance, Populations populations) {
  dealt_.clear();
  allowance = {std::max<std::int64_t>(allowance.letters, 1), std::max<std::int64_t>(allowance.bytes, 1)};
  // A broadcast begins only with a round, when the grains that earlier letters activate are known.
  if (!fanout_ && !parcels_.empty()) {
    const LetterHeader header = header_at_front(parcels_.front());
    if (header.has(LetterHeader::broadcasts)) begin_fanout(parcels_.front(), *populations[header.type]);
  }
  if (fanout_) deal_fanout(allowance, *populations[Letter(fanout_->letter.data()).header().type]);
  while (!parcels_.empty() && !allowance.is_spent()) {
    deal_from(parcels_.front(), allowance, populations);
    if (!parcels_.front().waiting().empty()) return;
    drop_front_if_spent();
  }
}

void Backlog::deal_from(Parcel& parcel, Allowance& allowance, Populations populations) {
  begin_parcel(parcel);
  while (parcel.next < parcel.words.size() && !allowance.is_spent()) {
    const Word as_written = parcel.words[parcel.next];
    const LetterHeader header = header_at_front(parcel);
    if (header.has(LetterHeader::broadcasts)) return;
    Population& target = *populations[header.type];
    const std::span rest = std::span(parcel.words).subspan(parcel.next);
    const auto dealt = std::bit_cast<Word>(header);
    std::size_t end = header.words;
    allowance.spend(1, target.bytes_for_turn);
    std::int64_t letters = 1;
    if (end < rest.size() && rest[end] == as_written) {
      for (const std::int64_t most = 1 + allowance.turns(target.bytes_for_turn);
           letters < most && end < rest.size() && rest[end] == as_written; ++letters, end += header.words) {
        if (dealt != as_written) rest[end] = dealt;
      }
      allowance.spend(letters - 1, target.bytes_for_turn);
    }
    ledger.add(header, -letters);
    target.take_alike({header, rest.first(end)});
    parcel.next += end;
  }
}

void Backlog::drop_front_if_spent() {
  if (!parcels_.front().waiting().empty()) return;
  dealt_.push_back(std::move(parcels_.front().words));
  parcels_.pop_front();
}

void Backlog::begin_fanout(Parcel& parcel, Population& target) {
  const std::span letter = Letter(parcel.waiting().data()).words();
  Fanout fanout{
      {letter.begin(), letter.end()}, target.schema.key.words, target.keys_from(Letter(letter.data()).key())};
  auto header = std::bit_cast<LetterHeader>(letter.front());
  header.flags &= static_cast<std::uint8_t>(~LetterHeader::broadcasts);
  fanout.letter.front() = std::bit_cast<Word>(header);
  // One queued message has become one for each grain.
  target.counts.posted += static_cast<std::int64_t>(fanout.keys.size() / fanout.key_words) - 1;
  begin_parcel(parcel);
  parcel.next += letter.size();
  drop_front_if_spent();
  fanout_ = std::move(fanout);
}

void Backlog::Fanout::address(std::size_t key_at, std::vector<Word>& words) const {
  words.insert(words.end(), letter.begin(), letter.end());
  copy_words(&keys[key_at], key_words, &words[words.size() - letter.size() + Letter::key_offset]);
}

void Backlog::deal_fanout(Allowance& allowance, Population& target) {
  Fanout& fanout = *fanout_;
  std::vector<Word>& words = dealt_.emplace_back();
  for (; fanout.next < fanout.keys.size() && !allowance.is_spent(); fanout.next += fanout.key_words) {
    fanout.address(fanout.next, words);
    allowance.spend(1, target.bytes_for_turn);
  }
  target.take_alike({Letter(fanout.letter.data()).header(), words});
  if (fanout.next < fanout.keys.size()) return;
  ledger.remove(Letter(fanout.letter.data()).header());
  fanout_.reset();
}

void Backlog::begin_all() { std::ranges::for_each(parcels_, begin_parcel); }

void Backlog::for_each_begun(const std::function<void(Letter)>& visit) const {
  if (fanout_) {
    std::vector<Word> letter;
    fanout_->address(fanout_->next, letter);
    auto header = std::bit_cast<LetterHeader>(letter.front());
    header.flags |= LetterHeader::broadcasts;
    letter.front() = std::bit_cast<Word>(header);
    visit(Letter(letter.data()));
  }
  for (const Parcel& parcel : parcels_) {
    if (parcel.is_begun) for_each_letter(parcel.waiting(), visit);
  }
}

}  // namespace kw::detail
