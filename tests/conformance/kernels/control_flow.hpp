#pragma once

#include <array>

#include "probe.hpp"

namespace control_flow {

PROBE(branches) {
  int result = 0;
  if (a > 10) {
    result = 1;
  } else if (const int sum = a + b; sum > 0) {
    if (n > 3) result = sum;
    if (n > 7) result = -1;
  } else if (int rest = b % 3) [[unlikely]] {
    result = rest + sum;
  }
  int late;
  if (n == 5)
    late = a;
  else
    late = b;
  LOG(result, late);
}

PROBE(every_loop) {
  int sum = 0;
  for (int i = 0, j = a; i < j; ++i, --j) sum += i * j;
  LOG(sum);
  while (int digit = b % 4) {
    sum += digit;
    b /= 4;
  }
  do {
    if (++sum % 3 == 0) continue;
    a += 7;
  } while (a < 0);
  for (;;) {
    if (++sum % 5 == 0) break;
  }
  for (u8 i = 250; i != (p & 7); ++i) sum += i;
  for (u32 i = q & 7; i-- > 0;) sum = sum * 2 + i;
  for (float t = x; t < y; t += 7.5F) ++sum;
  do {
    if (a & 1) break;
    sum = -sum;
  } while (false);
  LOG(sum, a, b);
}

PROBE(values_that_leave_a_loop) {
  int step = 0, last = -1;
  for (; step < 30; ++step) {
    last = step * n;
    if (step > a) break;
  }
  int previous = 0, current = 1;
  for (int i = 0; i < b; ++i) {
    const int next = previous + current;
    previous = current;
    current = next;
  }
  u32 collatz = a + 21, length = 0;
  for (; collatz != 1; ++length) collatz = collatz % 2 ? 3 * collatz + 1 : collatz / 2;
  LOG(step, last, previous, current, length);
}

PROBE(nested_break_and_continue) {
  u32 trace = 0;
  for (int i = 0; i < n; ++i) {
    if ((i + a) % 4 == 0) continue;
    for (int j = 0; j < b; ++j) {
      if (j == i) continue;
      if (j * i > a + 20) break;
      trace = trace * 31 + j;
    }
    if (trace % 7 == 3) break;
    trace += i;
  }
  LOG(trace);
}

PROBE(switches) {
  int result = 0;
  switch (a) {
    case -20:
      result = 9;
      break;
    case 0:
    case 1:
      result += 1;
      [[fallthrough]];
    default:
      result += 10;
      [[fallthrough]];
    case 2:
      if (b > 0) break;
      result += 100;
      [[fallthrough]];
    case 3: {
      switch (const int low = b & 3; low) {
        case 1:
          result *= 2;
          break;
        case 2:
          return;
      }
      result += 1000;
    }
  }
  LOG(result);
  switch (p) {
    case 0xFFFFFFFF:
      LOG(1);
      break;
    case ~u64{0}:
      LOG(2);
      break;
    case 0:
      LOG(3);
  }
  switch (i8(q))
  case -1:
    LOG(4);
  switch (n) {
    int shared_by_cases;
    case 4:
      shared_by_cases = a;
      LOG(shared_by_cases);
      break;
    case 5:
      shared_by_cases = b;
      LOG(shared_by_cases);
      break;
  }
  switch (b) {}
}

PROBE(switch_in_a_loop) {
  int state = a & 3, steps = 0;
  for (int i = 0; i < 12; ++i) {
    switch (state) {
      case 0:
        state = (b + i) & 3;
        continue;
      case 1:
        for (int j = 0; j < 4; ++j) {
          if (j == (b & 3)) break;
          ++steps;
        }
        state = 3;
        break;
      case 2:
        i += 3;
        [[fallthrough]];
      default:
        --state;
    }
    steps += 10;
  }
  LOG(state, steps);
}

inline int find_product(int target, int& tries) {
  if (target < 0) return -1;
  for (int i = 2; i < 6; ++i) {
    for (int j = i; j < 6; ++j) {
      ++tries;
      if (i * j == target) return i * 10 + j;
    }
  }
  return 0;
}

inline int digits(u32 value) {
  for (int count = 1;; ++count) {
    if ((value /= 10) == 0) return count;
  }
}

inline int quadrant(int value) {
  switch (value & 3) {
    case 0:
      return 7;
    case 1:
      return 8;
    case 2:
      return 9;
    case 3:
      return 10;
  }
  __builtin_unreachable();
}

inline void note_if_odd(Log& log, int value) {
  if (value % 2 == 0) return;
  return LOG(value);
}

PROBE(early_returns) {
  int tries = 0;
  LOG(find_product(a, tries));
  LOG(tries, digits(p), quadrant(b));
  note_if_odd(log, b);
  for (int i = 0; i < n; ++i) {
    if (i == b) return;
    LOG(i);
  }
  while (digits(q) > 3 && find_product(a, tries) >= 0) q /= 1000;
  LOG(tries);
}

struct Countdown {
  struct End {};
  struct Iterator {
    int left;
    int operator*() const { return left; }
    Iterator& operator++() { return left -= 2, *this; }
    bool operator!=(End) const { return left > 0; }
  };
  int from;
  Iterator begin() const { return {from}; }
  End end() const { return {}; }
};

PROBE(range_for) {
  int cells[2][3] = {{a, b}, {n, 4, 5}}, sum = 0;
  for (auto& row : cells) {
    for (int& cell : row) cell *= 2;
  }
  for (int weight = 1; const int cell : cells[a & 1]) sum += cell * weight++;
  for (const int step : {-1, a, 1}) sum = sum * 3 + step;
  for (const auto value : std::array{x, y}) sum += value > 0;
  for (const int left : Countdown{b}) {
    if (left == 7) break;
    sum += left;
  }
  for (const char letter : "abc") sum += letter;
  LOG(sum);
}

PROBE(loop_hints) {
  int sum = 0;
#pragma GCC unroll 4
  for (int i = 0; i < 8; ++i) sum += a >> i;
  if (__builtin_expect(sum > 9, 0)) sum = 9;
  volatile int kept = sum;
  kept = kept + b;
  LOG(int(kept));
}

}  // namespace control_flow
