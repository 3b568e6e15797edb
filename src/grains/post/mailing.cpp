#include "grains/post/mailing.hpp"

#include <cstring>

namespace kw::detail {
namespace {

/// The common sizes are copied without a call.
void copy_bytes(const std::byte* from, std::size_t count, Word* to) {
  switch (count) {
    case 4:
      std::memcpy(to, from, 4);
      break;
    case 8:
      std::memcpy(to, from, 8);
      break;
    case 16:
      std::memcpy(to, from, 16);
      break;
    default:
      std::memcpy(to, from, count);
  }
}

}  // namespace

void Mailing::drop_front(std::size_t rows) {
  count -= rows;
  if (keys != nullptr) keys += rows * key_words * sizeof(Word);
  messages += rows * message_bytes;
  stamp.bits += rows;
  number += rows;
}

void Mailing::append_to(std::vector<Word>& words, std::size_t first_row) const {
  const std::size_t first = words.size();
  const std::size_t stride = header.words;
  const std::size_t key_bytes = key_words * sizeof(Word);
  words.resize(first + (count - first_row) * stride);
  Word* letter = words.data() + first;
  for (std::size_t row = first_row; row < count; ++row, letter += stride) {
    letter[0] = std::bit_cast<Word>(header);
    letter[1] = stamp.bits + row;
    if (keys != nullptr) copy_bytes(keys + row * key_bytes, key_bytes, letter + Letter::key_offset);
    copy_bytes(messages + row * message_bytes, message_bytes, letter + Letter::key_offset + key_words);
  }
  if (promise) words.back() = std::bit_cast<Word>(promise.get());
}

}  // namespace kw::detail
