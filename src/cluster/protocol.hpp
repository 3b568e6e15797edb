// What both ends of silo.proto must agree on.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include <silo.grpc.pb.h>
#include <kernway/cluster/cluster.hpp>
#include <kernway/grains/grains.hpp>

#include "grains/grain_type.hpp"

namespace kw::cluster {

namespace wire = kernway::silo::v1;
using detail::Bytes;
using detail::Word;

inline constexpr std::uint32_t max_shards = 1024;
inline constexpr std::size_t max_request_bytes = std::size_t{4} << 20U;
inline constexpr std::size_t max_batch_columns = 16384;
inline constexpr std::size_t max_batch_asks = 2048;
inline constexpr std::size_t max_batch_names = 4096;
/// A batch, or a part of a snapshot, is closed once it is this large.
inline constexpr std::size_t usual_batch_bytes = std::size_t{1} << 20U;

inline constexpr const char* token_header = "authorization";
inline std::string bearer(const std::string& token) { return "Bearer " + token; }
/// Throws kw::Error unless it can stand in a header. It may be empty.
void check_token(std::string_view token);
void check_cluster_name(std::string_view name);

inline Bytes bytes_of_text(const std::string& text) { return std::as_bytes(std::span(text)); }
inline std::string_view text_of_bytes(Bytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

/// 64 bits that no other process has. Never 0.
std::uint64_t random_id();

/// A grain type, and how the wire names it.
struct KnownType : detail::GrainType {
  explicit KnownType(const Kernel& take_turns);

  [[nodiscard]] std::size_t key_bytes() const { return schema.key.words * sizeof(Word); }

  wire::Type name_on_wire;
};

wire::Outcome outcome_of(const detail::UntypedAnswer& ready);
/// The outcome is no reply.
std::exception_ptr error_in(const wire::Outcome& outcome);

void write_statistics(const GrainStatistics& statistics, wire::TypeStatus& status);
void add_statistics(const wire::TypeStatus& status, GrainStatistics& sum);

}  // namespace kw::cluster
