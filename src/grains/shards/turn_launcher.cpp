#include "grains/shards/turn_launcher.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include <kernway/runtime/device.hpp>

#include "grains/turn_parameters.hpp"
#include "runtime/reflection.hpp"

namespace kw::detail {
namespace {

UntypedBuffer first_bytes_of(UntypedBuffer& buffer, std::size_t bytes, std::size_t alignment = 1) {
  // Half as much again keeps batches of similar sizes from allocating.
  if (buffer.size_bytes() < bytes) buffer = UntypedBuffer(bytes + bytes / 2, 1, alignment);
  return buffer.view(0, bytes);
}

template <class T>
UntypedBuffer filled(UntypedBuffer& buffer, const T& elements, std::size_t alignment = 1) {
  const std::span bytes = std::as_bytes(std::span(elements));
  UntypedBuffer part = first_bytes_of(buffer, bytes.size(), alignment);
  part.write(bytes);
  return part;
}

}  // namespace

TurnKernel::TurnKernel(const Kernel& kernel)
    : kernel(kernel),
      key_words(words_for(parameters_of(kernel)[turn_parameter::keys].layout.size)),
      envelope_words(words_for(parameters_of(kernel)[turn_parameter::envelopes].layout.size)),
      state_bytes(parameters_of(kernel)[turn_parameter::states].layout.size),
      state_alignment(parameters_of(kernel)[turn_parameter::states].layout.alignment),
      outbox_words(
          turn_header_words +
          words_for(parameters_of(kernel)[turn_parameter::catalog].layout.fields.at(1).layout.size)) {}

void TurnLauncher::launch(const Queue& queue, const Batch& batch, UntypedBuffer& states, Undo undo) {
  can_undo_ = false;
  BatchHeader header = batch.header;
  header.makes_copies |= undo == Undo::keep;
  const std::size_t turns = batch.envelopes.size() / kernel_.envelope_words;
  const std::size_t copies = header.makes_copies ? batch.slices.size() : 0;
  const std::array<Argument, 11> arguments{
      header,
      filled(slices_, batch.slices),
      filled(keys_, batch.keys),
      filled(envelopes_, batch.envelopes),
      states,
      filled(in_transit_, batch.in_transit, kernel_.state_alignment),
      filled(words_written_, std::array<std::uint32_t, 1>{}),
      first_bytes_of(outbox_, turns * kernel_.outbox_words * sizeof(Word)),
      UntypedBuffer(),
      first_bytes_of(copies_, copies * kernel_.state_bytes, kernel_.state_alignment),
      filled(has_copied_, std::vector<std::uint8_t>(copies))};
  event_ = queue.launch(kernel_.kernel, batch.slices.size(), std::span<const Argument>(arguments));
  can_undo_ = undo == Undo::keep;
}

void TurnLauncher::wait() {
  event_.wait();
  can_undo_ = false;
}

void TurnLauncher::undo(const Batch& batch, UntypedBuffer& states) {
  if (!can_undo_) return;
  const std::size_t size = kernel_.state_bytes;
  // The host's are these buffers' only copies, and only a writer is shown them after a loss of the device.
  const auto bytes_of = [](UntypedBuffer& buffer) {
    std::span<std::byte> all;
    buffer.write_in_place([&](std::span<std::byte> bytes) { all = bytes; });
    return all;
  };
  const std::span has_copied = bytes_of(has_copied_);
  const std::span copies = bytes_of(copies_);
  states.write_in_place([&](std::span<std::byte> all) {
    for (std::size_t place = 0; place < batch.slices.size(); ++place) {
      if (has_copied[place] != std::byte{0})
        std::memcpy(&all[batch.slices[place].slot * size], &copies[place * size], size);
    }
  });
}

void TurnLauncher::append_outbox(std::vector<Word>& words) const {
  std::array<std::uint32_t, 1> written{};
  words_written_.view(0, sizeof(written)).read(std::as_writable_bytes(std::span(written)));
  outbox_.view(0, written[0] * sizeof(Word)).read_in_place([&](std::span<const std::byte> bytes) {
    const auto* first = reinterpret_cast<const Word*>(bytes.data());
    words.insert(words.end(), first, first + written[0]);
  });
}

void TurnLauncher::read_copies(std::span<std::byte> states) const {
  copies_.view(0, states.size()).read(states);
}

void TurnLauncher::clear() {
  event_ = {};
  slices_ = keys_ = envelopes_ = in_transit_ = words_written_ = outbox_ = copies_ = has_copied_ = {};
  can_undo_ = false;
}

}  // namespace kw::detail
