// Virtual actors whose state lives on a device.
#pragma once

#include <kernway/grain.hpp>
#include <kernway/grains/answer.hpp>
#include <kernway/grains/errors.hpp>
#include <kernway/grains/grains.hpp>
#include <kernway/grains/migration.hpp>
#include <kernway/grains/options.hpp>
#include <kernway/grains/residents.hpp>
#include <kernway/grains/ring.hpp>
#include <kernway/grains/silo.hpp>
#include <kernway/grains/snapshot.hpp>
#include <kernway/grains/streams.hpp>
