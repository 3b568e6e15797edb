// Algorithms on kw::Buffer, for any device. Each returns when it has finished.
#pragma once

#include <kernway/algorithms/callables.hpp>
#include <kernway/algorithms/compact.hpp>
#include <kernway/algorithms/convolve.hpp>
#include <kernway/algorithms/elementwise.hpp>
#include <kernway/algorithms/explanation.hpp>
#include <kernway/algorithms/fft.hpp>
#include <kernway/algorithms/histogram.hpp>
#include <kernway/algorithms/matmul.hpp>
#include <kernway/algorithms/permute.hpp>
#include <kernway/algorithms/random.hpp>
#include <kernway/algorithms/reduce.hpp>
#include <kernway/algorithms/scan.hpp>
#include <kernway/algorithms/sort.hpp>
#include <kernway/algorithms/sparse.hpp>
#include <kernway/algorithms/target.hpp>
#include <kernway/algorithms/transpose.hpp>
