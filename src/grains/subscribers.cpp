#include "grains/subscribers.hpp"

#include <cstdio>
#include <string>

#include <fmt/format.h>

#include "bridge/routing/route.hpp"

namespace kw::detail {

void FailureReporter::report(const GrainFailure& failure) {
  constexpr int most_printed = 10;
  std::string text = failure.what;
  try {
    if (on_failure_) return on_failure_(failure);
  } catch (...) {
    text += fmt::format("\nand on_failure threw: {}", words_of(std::current_exception()));
  }
  if (printed_ == most_printed) return;
  if (!failure.grain_name.empty())
    text = fmt::format("grain {:?} {:?}: {}", failure.grain_name, failure.key, text);
  if (++printed_ == most_printed)
    text += "\nkernway: no more failures of this silo are printed; SiloOptions::on_failure hears them all";
  static_cast<void>(std::fputs(fmt::format("kernway: {}\n", text).c_str(), stderr));
}

void call_each(const Subscribers::List& subscribers, const Schema& schema, std::uint32_t kind,
               std::span<const Word> key, std::span<const Word> event, Stamp stamp,
               FailureReporter& failures) {
  for (const auto& subscriber : subscribers) {
    try {
      if (subscriber->kind == kind) subscriber->call(std::as_bytes(key), std::as_bytes(event), stamp);
    } catch (...) {
      const std::exception_ptr error = std::current_exception();
      failures.report({schema.name, spell_key(schema.key, key.data()), error, words_of(error)});
    }
  }
}

}  // namespace kw::detail
