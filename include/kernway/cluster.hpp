// Grains past one process. Link Kernway::cluster.
#pragma once

#include <kernway/cluster/cluster.hpp>
#include <kernway/cluster/server.hpp>
#include <kernway/grains.hpp>
