#include "cluster/server/http.hpp"

#include <algorithm>
#include <vector>

#include <microhttpd.h>

#include "cluster/server/port.hpp"

namespace kw::cluster {
namespace {

constexpr int max_http_connections = 1024;
/// For a request's line and headers.
constexpr std::intptr_t http_connection_bytes = 16384;
constexpr std::intptr_t http_idle_seconds = 5;

HttpPage page_for(const HttpServer::Pages& pages, MHD_Connection* connection, const char* path,
                  std::string_view method) {
  if (method != MHD_HTTP_METHOD_GET && method != MHD_HTTP_METHOD_HEAD)
    return {MHD_HTTP_METHOD_NOT_ALLOWED, "use GET\n"};
  const char* header =
      MHD_lookup_connection_value(connection, MHD_HEADER_KIND, MHD_HTTP_HEADER_AUTHORIZATION);
  try {
    return pages(path, header != nullptr ? header : "");
  } catch (const std::exception&) {
    return {MHD_HTTP_INTERNAL_SERVER_ERROR, "the page could not be made\n"};
  }
}

/// It answers as soon as the headers are there, so no body is read, and the connection then closes.
MHD_Result answer_request(void* pages, MHD_Connection* connection, const char* path, const char* method,
                          const char* /*version*/, const char* /*body*/, std::size_t* /*body_size*/,
                          void** /*state*/) {
  HttpPage page = page_for(*static_cast<const HttpServer::Pages*>(pages), connection, path, method);
  const std::unique_ptr<MHD_Response, decltype(&MHD_destroy_response)> response(
      MHD_create_response_from_buffer(page.text.size(), page.text.data(), MHD_RESPMEM_MUST_COPY),
      MHD_destroy_response);
  if (!response) return MHD_NO;
  // Prometheus's name for its text format, which other readers take as plain text.
  MHD_add_response_header(response.get(), MHD_HTTP_HEADER_CONTENT_TYPE,
                          "text/plain; version=0.0.4; charset=utf-8");
  if (page.status == MHD_HTTP_UNAUTHORIZED)
    MHD_add_response_header(response.get(), MHD_HTTP_HEADER_WWW_AUTHENTICATE, "Bearer");
  if (page.status == MHD_HTTP_METHOD_NOT_ALLOWED)
    MHD_add_response_header(response.get(), MHD_HTTP_HEADER_ALLOW, "GET, HEAD");
  return MHD_queue_response(connection, page.status, response.get());
}

}  // namespace

HttpServer::HttpServer(Descriptor socket, const std::optional<TlsIdentity>& tls, Pages pages)
    : pages_(std::move(pages)), daemon_(nullptr, MHD_stop_daemon) {
  std::vector<MHD_OptionItem> options{
      {MHD_OPTION_LISTEN_SOCKET, socket.release(), nullptr},
      {MHD_OPTION_CONNECTION_LIMIT, std::min(max_http_connections, descriptor_limit() / 8), nullptr},
      {MHD_OPTION_CONNECTION_MEMORY_LIMIT, http_connection_bytes, nullptr},
      {MHD_OPTION_CONNECTION_TIMEOUT, http_idle_seconds, nullptr}};
  unsigned flags = MHD_USE_AUTO_INTERNAL_THREAD | MHD_USE_ITC;
  // The daemon has read these by the time that it has started.
  TlsIdentity identity = tls.value_or(TlsIdentity{});
  std::string versions = "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1";
  if (tls) {
    flags |= MHD_USE_TLS;
    options.insert(options.end(), {{MHD_OPTION_HTTPS_MEM_CERT, 0, identity.certificate.data()},
                                   {MHD_OPTION_HTTPS_MEM_KEY, 0, identity.key.data()},
                                   {MHD_OPTION_HTTPS_PRIORITIES, 0, versions.data()}});
  }
  options.push_back({MHD_OPTION_END, 0, nullptr});
  daemon_.reset(MHD_start_daemon(flags, 0, nullptr, nullptr, answer_request, &pages_, MHD_OPTION_ARRAY,
                                 options.data(), MHD_OPTION_END));
  if (!daemon_)
    throw Error(tls ? "cannot serve HTTP with this certificate and key" : "cannot start to serve HTTP");
}

}  // namespace kw::cluster
