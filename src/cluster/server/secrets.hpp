// Tokens and keys, from files as users save them. Errors are kw::Error, and never hold a secret.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include <kernway/cluster/server.hpp>

namespace kw::cluster {

/// Without a byte order mark, or white space around it.
std::string trimmed_token(std::string_view text);
/// A file without a token is an error.
std::string read_token(const std::filesystem::path& file);

/// Whether the value of an Authorization header lets the caller in. Its time does not tell how near it came.
bool is_authorized(std::string_view header, const std::string& token);

/// Both are PEM text.
struct TlsIdentity {
  std::string certificate;
  std::string key;
};

/// Empty without TLS. It checks that the two go together, and that `tls_ca` holds a certificate.
std::optional<TlsIdentity> read_tls_identity(const SiloServerOptions& options);

}  // namespace kw::cluster
