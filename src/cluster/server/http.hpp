#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "cluster/server/secrets.hpp"
#include "platform/descriptor.hpp"

struct MHD_Daemon;

namespace kw::cluster {

struct HttpPage {
  unsigned status;
  std::string text;
};

/// Answers GET and HEAD with plain text. One thread serves all connections, and waits for none of them.
class HttpServer {
 public:
  /// `authorization` is that header's value, or empty.
  using Pages = std::function<HttpPage(std::string_view path, std::string_view authorization)>;

  /// The socket listens already.
  HttpServer(Descriptor socket, const std::optional<TlsIdentity>& tls, Pages pages);

 private:
  Pages pages_;
  std::unique_ptr<MHD_Daemon, void (*)(MHD_Daemon*)> daemon_;
};

}  // namespace kw::cluster
