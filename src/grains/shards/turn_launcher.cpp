#include "grains/shards/turn_launcher.hpp"

#include <algorithm>
#include <array>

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

void TurnLauncher::launch(const Queue& queue, const Batch& batch, UntypedBuffer& states) {
  const std::size_t turns = batch.envelopes.size() / kernel_.envelope_words;
  const std::array<Argument, 9> arguments{
      batch.header,
      filled(slices_, batch.slices),
      filled(keys_, batch.keys),
      filled(envelopes_, batch.envelopes),
      states,
      batch.header.copies_out != 0
          ? first_bytes_of(in_transit_, batch.slices.size() * kernel_.state_bytes, kernel_.state_alignment)
          : filled(in_transit_, batch.in_transit, kernel_.state_alignment),
      filled(words_written_, std::array<std::uint32_t, 1>{}),
      first_bytes_of(outbox_, turns * kernel_.outbox_words * sizeof(Word)),
      UntypedBuffer()};
  event_ = queue.launch(kernel_.kernel, batch.slices.size(), std::span<const Argument>(arguments));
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
  in_transit_.view(0, states.size()).read(states);
}

void TurnLauncher::clear() {
  event_ = {};
  slices_ = keys_ = envelopes_ = in_transit_ = words_written_ = outbox_ = {};
}

}  // namespace kw::detail
