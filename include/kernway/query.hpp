// Queries over kw::Buffer, in the manner of LINQ, for any device.
#pragma once

#include <kernway/algorithms/callables.hpp>
#include <kernway/query/aggregates.hpp>
#include <kernway/query/groups.hpp>
#include <kernway/query/query.hpp>
