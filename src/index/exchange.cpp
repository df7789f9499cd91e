#include "index/exchange.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cumatrix/base/diagnostic.hpp"
#include "cumatrix/base/text.hpp"

namespace cumatrix::index {
namespace {

constexpr std::uint64_t k_progress_step = 16 << 10;
constexpr std::uint64_t k_most_in_memory = 64 << 20;
constexpr std::size_t k_most_headers = 256;

void set_if_given(CURL* handle, CURLoption option, const std::string& value) {
  if (!value.empty()) {
    curl_easy_setopt(handle, option, value.c_str());
  }
}

/// libcurl's own detail may quote a proxy's address, password and all, so only TLS errors show it.
BadResponse transfer_fault(CURLcode result, const char* detail, bool has_proxy) {
  switch (result) {
    case CURLE_PEER_FAILED_VERIFICATION:
    case CURLE_SSL_CACERT_BADFILE:
    case CURLE_SSL_CERTPROBLEM:
      return BadResponse(fmt::format("could not be trusted ({}); PIP_CERT names the CA bundle", detail),
                         BadResponse::Retry::no);
    case CURLE_PARTIAL_FILE: return BadResponse("hung up before the end of its answer");
    case CURLE_GOT_NOTHING: return BadResponse("hung up without an answer");
    case CURLE_COULDNT_CONNECT:
      return BadResponse(has_proxy ? "could not be reached; a proxy is set, and may be the cause"
                                   : "could not be reached");
    default: return BadResponse(fmt::format("gave no answer ({})", curl_easy_strerror(result)));
  }
}

}  // namespace

Exchange::Exchange(CURLM* multi, const Request& request, const Address& address,
                   const NetworkSettings& settings)
    : m_multi(multi),
      m_request(request),
      m_has_proxy(settings.has_proxy),
      m_headers(nullptr, curl_slist_free_all),
      m_handle(curl_easy_init(), curl_easy_cleanup) {
  if (!m_handle) {
    throw SystemError("libcurl could not start a transfer");
  }
  m_response.url = address.url;
  for (const std::string& header : request.headers) {
    m_headers.reset(curl_slist_append(m_headers.release(), header.c_str()));
  }
  CURL* easy = handle();
  curl_easy_setopt(easy, CURLOPT_URL, address.url.c_str());
  curl_easy_setopt(easy, CURLOPT_HTTPHEADER, m_headers.get());
  curl_easy_setopt(easy, CURLOPT_USERAGENT, "cumatrix/" CUMATRIX_VERSION);
  curl_easy_setopt(easy, CURLOPT_ACCEPT_ENCODING, request.compressed ? "" : "identity");
  curl_easy_setopt(easy, CURLOPT_HTTP_CONTENT_DECODING, request.compressed ? 1L : 0L);
  curl_easy_setopt(easy, CURLOPT_BUFFERSIZE, request.destination ? 256L << 10 : 64L << 10);
  curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(easy, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
  // Under TLS the handshake tells whether one HTTP/2 connection will do; without it, waiting costs a round
  // trip.
  curl_easy_setopt(easy, CURLOPT_PIPEWAIT, address.is_secure() ? 1L : 0L);
  curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, m_detail.data());
  curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, &Exchange::on_header);
  curl_easy_setopt(easy, CURLOPT_HEADERDATA, this);
  curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, &Exchange::on_body);
  curl_easy_setopt(easy, CURLOPT_WRITEDATA, this);
  configure_access(address, settings);
  curl_multi_add_handle(m_multi, easy);
}

Exchange::~Exchange() {
  curl_multi_remove_handle(m_multi, handle());
}

void Exchange::configure_access(const Address& address, const NetworkSettings& settings) {
  CURL* easy = handle();
  if (address.origin == m_request.index.origin) {
    const auto& credentials = m_request.index.credentials;
    if (credentials && !credentials->password.empty()) {
      curl_easy_setopt(easy, CURLOPT_USERNAME, credentials->user.c_str());
      curl_easy_setopt(easy, CURLOPT_PASSWORD, credentials->password.c_str());
    } else {
      // libcurl looks up a user's password in netrc only if the address names the user.
      if (credentials) curl_easy_setopt(easy, CURLOPT_URL, address.url_with_user(credentials->user).c_str());
      curl_easy_setopt(easy, CURLOPT_NETRC, static_cast<long>(CURL_NETRC_OPTIONAL));
      set_if_given(easy, CURLOPT_NETRC_FILE, settings.netrc);
    }
  }
  set_if_given(easy, CURLOPT_PROXY,
               settings.proxy.empty() && !address.is_secure() ? settings.http_proxy : settings.proxy);
  const auto is_this_server = [&](const std::string& entry) {
    return address.origin.ends_with("://" + entry);
  };
  if (std::any_of(settings.no_proxy.begin(), settings.no_proxy.end(), is_this_server))
    curl_easy_setopt(easy, CURLOPT_PROXY, "");

  set_if_given(easy, CURLOPT_CAINFO, settings.ca_file);
  set_if_given(easy, CURLOPT_PROXY_CAINFO, settings.ca_file);
  // With a folder of certificates, libcurl would parse the bundle anew for each connection.
  curl_easy_setopt(easy, CURLOPT_CAPATH, settings.ca_folder.empty() ? nullptr : settings.ca_folder.c_str());
  set_if_given(easy, CURLOPT_SSLCERT, settings.client_certificate);
  const auto names_it = [&](const std::string& name) {
    return name == address.host || address.origin == "https://" + name;
  };
  if (std::any_of(settings.trusted_hosts.begin(), settings.trusted_hosts.end(), names_it)) {
    curl_easy_setopt(easy, CURLOPT_SSL_VERIFYPEER, 0L);
    curl_easy_setopt(easy, CURLOPT_SSL_VERIFYHOST, 0L);
  }
}

std::size_t Exchange::on_header(char* data, std::size_t size, std::size_t count, void* self) {
  auto& headers = static_cast<Exchange*>(self)->m_response.headers;
  const std::string_view line(data, size * count);
  if (line.starts_with("HTTP/")) {
    headers.clear();
  } else if (const auto colon = line.find(':'); colon != std::string_view::npos) {
    headers[to_lower(line.substr(0, colon))] = trim(line.substr(colon + 1));
  }
  return headers.size() > k_most_headers ? 0 : line.size();
}

std::size_t Exchange::on_body(char* data, std::size_t size, std::size_t count, void* self) {
  auto& exchange = *static_cast<Exchange*>(self);
  try {
    exchange.take({data, size * count});
    return exchange.m_response.declined ? 0 : size * count;
  } catch (...) {
    exchange.m_error = std::current_exception();
    return 0;
  }
}

void Exchange::take(std::string_view bytes) {
  const long status = info(CURLINFO_RESPONSE_CODE);
  curl_off_t announced = 0;
  curl_easy_getinfo(handle(), CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &announced);
  if (const auto most = m_request.whole_limit;
      most && status == 200 &&
      (m_received + bytes.size() > *most || announced > static_cast<curl_off_t>(*most))) {
    m_response.declined = true;
    return;
  }
  if (m_received == 0 && m_request.destination &&
      (status == 200 || (status == 206 && m_request.whole_limit))) {
    m_response.file = std::make_unique<AtomicFile>(m_request.destination());
    m_hash.emplace();
  }
  if ((m_received + bytes.size()) / k_progress_step > m_received / k_progress_step) {
    m_last_progress = Clock::now();
  }
  m_received += bytes.size();
  const std::uint64_t limit = m_response.file ? m_request.limit : std::min(m_request.limit, k_most_in_memory);
  if (m_received > limit || announced > static_cast<curl_off_t>(limit)) {
    throw BadResponse(fmt::format("sent more than the limit of {} MiB", limit >> 20), BadResponse::Retry::no);
  }
  if (m_response.file) {
    m_response.file->write(bytes);
    if (m_request.on_growth) m_request.on_growth(m_response.file->temporary(), m_received);
    m_hash->update(bytes);
  } else {
    m_response.body += bytes;
  }
}

long Exchange::info(CURLINFO what) const {
  long value = 0;
  curl_easy_getinfo(handle(), what, &value);
  return value;
}

Response Exchange::finish(CURLcode result) {
  if (m_error) {
    std::rethrow_exception(m_error);
  }
  if (const long tunnel = info(CURLINFO_HTTP_CONNECTCODE); tunnel >= 300) {
    throw BadResponse(fmt::format("is behind a proxy that answered HTTP {}", tunnel),
                      tunnel >= 500 ? BadResponse::Retry::yes : BadResponse::Retry::no);
  }
  if (result != CURLE_OK && !m_response.declined) {
    throw transfer_fault(result, m_detail.data(), m_has_proxy);
  }
  m_response.status = static_cast<int>(info(CURLINFO_RESPONSE_CODE));
  m_response.delimited = info(CURLINFO_HTTP_VERSION) >= CURL_HTTP_VERSION_2_0 ||
                         m_response.headers.contains("content-length") ||
                         m_response.headers.contains("transfer-encoding");
  if (m_hash) {
    m_response.file_sha256 = m_hash->finish();
  }
  return std::move(m_response);
}

}  // namespace cumatrix::index
