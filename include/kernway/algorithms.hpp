// Algorithms on kw::Buffer, for any device. Each returns when it has finished.
#pragma once

#include <kernway/algorithms/callables.hpp>
#include <kernway/algorithms/elementwise.hpp>
#include <kernway/algorithms/explanation.hpp>
#include <kernway/algorithms/target.hpp>
