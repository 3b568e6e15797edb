// Listed in place of these, so that the tests are scanned only once for the kernels that they need.
#pragma once

#include "bank.hpp"
#include "fields.hpp"
#include "grains.hpp"
#include "ring_grains.hpp"
#include "styles.hpp"
