// Listed, and used from an unlisted source.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include <kernway/grains/traits.hpp>

enum class Mode : std::uint8_t { off, on };

struct Word {
  Mode mode = Mode::off;
  std::array<std::int16_t, 3> parts{};
  auto operator<=>(const Word&) const = default;
};

namespace plant {

class Unused {
  class Hidden {
   public:
    static constexpr std::string_view grain_name = "hidden";
    using Messages = kw::Messages<Word>;
    using Key = kw::StringKey<16>;

    void on(const Word& word) { greatest_ = word > greatest_ ? word : greatest_; }

   private:
    Word greatest_;
  };
};

template <class Number>
struct Sum {
  static constexpr std::string_view grain_name = "sum";
  using Messages = kw::Messages<Number>;

  Number total{};
  void on(const Number& number) { total += number; }
};

template <class Number>
struct Meter {
  static constexpr std::string_view grain_name = "meter";
  using Messages = kw::Messages<int>;

  std::array<Number, 12> few{};
  std::array<std::uint8_t, 100> many{};
  void on(const int& place) { few[place] += many[place]++; }
};

struct OldSum {
  short total;
};

struct OnTheHost {
  static constexpr std::string_view grain_name = "host";
  using Messages = kw::Messages<Word>;

  std::vector<Word> words;
  void on(const Word& word) { words.push_back(word); }
};

struct Marked {
  static constexpr std::string_view grain_name = "marked";
  using Messages = kw::Messages<Word>;
  using Resident = std::vector<Word>;

  void on(const Word& word);
};

}  // namespace plant
