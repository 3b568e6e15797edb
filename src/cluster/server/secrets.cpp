#include "cluster/server/secrets.hpp"

#include <fcntl.h>

#include <memory>

#include <fmt/format.h>
#include <openssl/crypto.h>
#include <openssl/err.h>
#include <openssl/pem.h>

#include "cluster/protocol.hpp"
#include "platform/descriptor.hpp"

namespace kw::cluster {
namespace {

std::string_view without_mark(std::string_view text) {
  constexpr std::string_view mark = "\xEF\xBB\xBF";
  return text.substr(text.starts_with(mark) ? mark.size() : 0);
}

std::string read_secret(const std::filesystem::path& path) {
  constexpr std::size_t most_bytes = std::size_t{1} << 20U;
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::string text;
  ssize_t length = file ? 1 : -1;
  while (length > 0 && text.size() <= most_bytes) length = file.read_some(text);
  if (length == 0) return std::string(without_mark(text));
  throw Error(fmt::format("cannot read '{}': {}", path.string(),
                          length < 0 ? system_message() : "it has more than 1 MiB"));
}

template <auto Read, auto Free>
auto parse_pem(const std::string& text, const std::filesystem::path& file, std::string_view what) {
  const std::unique_ptr<BIO, decltype(&BIO_free)> input(
      BIO_new_mem_buf(text.data(), static_cast<int>(text.size())), BIO_free);
  // OpenSSL would ask the terminal.
  pem_password_cb* const no_password = [](char*, int, int, void*) { return -1; };
  auto* const parsed = Read(input.get(), nullptr, no_password, nullptr);
  ERR_clear_error();
  if (parsed == nullptr) throw Error(fmt::format("'{}' holds no {} in PEM form", file.string(), what));
  return std::shared_ptr<std::remove_pointer_t<decltype(parsed)>>(parsed, Free);
}

std::shared_ptr<X509> parse_certificate(const std::string& text, const std::filesystem::path& file) {
  return parse_pem<PEM_read_bio_X509, X509_free>(text, file, "certificate");
}

}  // namespace

std::string trimmed_token(std::string_view text) {
  constexpr std::string_view space = " \t\r\n";
  text = without_mark(text);
  text.remove_prefix(std::min(text.find_first_not_of(space), text.size()));
  return std::string(text.substr(0, text.find_last_not_of(space) + 1));
}

std::string read_token(const std::filesystem::path& file) {
  std::string token = trimmed_token(read_secret(file));
  try {
    if (token.empty()) throw Error("it is empty");
    check_token(token);
  } catch (const Error& error) {
    throw Error(fmt::format("'{}' holds no token: {}", file.string(), error.what()));
  }
  return token;
}

bool is_authorized(std::string_view header, const std::string& token) {
  const std::string expected = bearer(token);
  return token.empty() || (header.size() == expected.size() &&
                           ::CRYPTO_memcmp(header.data(), expected.data(), header.size()) == 0);
}

std::optional<TlsIdentity> read_tls_identity(const SiloServerOptions& options) {
  if (options.tls_key.empty()) return std::nullopt;
  TlsIdentity identity{read_secret(options.tls_certificate), read_secret(options.tls_key)};
  const auto certificate = parse_certificate(identity.certificate, options.tls_certificate);
  const auto key = parse_pem<PEM_read_bio_PrivateKey, EVP_PKEY_free>(identity.key, options.tls_key,
                                                                     "private key without a password");
  if (X509_check_private_key(certificate.get(), key.get()) != 1) {
    ERR_clear_error();
    throw Error(fmt::format("'{}' is not the key of the certificate '{}'", options.tls_key.string(),
                            options.tls_certificate.string()));
  }
  if (!options.tls_ca.empty()) parse_certificate(read_secret(options.tls_ca), options.tls_ca);
  return identity;
}

}  // namespace kw::cluster
