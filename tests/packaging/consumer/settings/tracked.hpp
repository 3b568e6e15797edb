#pragma once

inline constexpr int tracked = 10;
