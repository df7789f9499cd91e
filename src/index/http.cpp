#include "index/http.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <list>

#include "cumatrix/base/diagnostic.hpp"
#include "cumatrix/base/text.hpp"
#include "cumatrix/base/time.hpp"
#include "index/exchange.hpp"

namespace cumatrix::index {
namespace {

using Clock = Exchange::Clock;

// Well under the 256 open files that macOS allows, with a file beside each socket.
constexpr std::size_t k_most_at_once = 100;
constexpr std::size_t k_most_that_can_wait = 80;
constexpr int k_most_tries = 6;
constexpr int k_most_redirects = 10;

bool is_redirect(int status) {
  return status == 301 || status == 302 || status == 303 || status == 307 || status == 308;
}

/// Retry-After holds seconds or a date.
std::chrono::seconds pause_asked_for(const Response& response) {
  const std::string text = response.header("retry-after");
  if (text.empty()) {
    return {};
  }
  const auto seconds = parse_integer(text);
  const long long pause =
      seconds ? *seconds : curl_getdate(text.c_str(), nullptr) - now().time_since_epoch().count();
  return std::chrono::seconds(std::clamp(pause, 0LL, 86400LL));
}

struct Transfer {
  Request request;
  std::optional<Address> address;  ///< Of the next or current exchange; nothing for the request's own.
  std::unique_ptr<Exchange> exchange;
  Clock::time_point not_before;
  Clock::time_point launched;                 ///< The current exchange.
  std::uint64_t bytes_before = 0;             ///< What all transfers had received by then.
  std::optional<Clock::time_point> deadline;  ///< For retries; set by the first fault.
  int tries = 0;
  int redirects = 0;
  bool done = false;
};

}  // namespace

BadResponse BadResponse::of_status(int status) {
  const bool passing = status >= 500 || status == 408 || status == 425 || status == 429;
  const char* hint = status == 401   ? ": credentials are missing or wrong"
                     : status == 403 ? ": access is denied"
                     : status == 407 ? ": the proxy wants credentials"
                                     : "";
  return BadResponse(fmt::format("answered HTTP {}{}", status, hint), passing ? Retry::yes : Retry::no);
}

std::string Response::header(const std::string& name) const {
  const auto found = headers.find(name);
  return found == headers.end() ? std::string() : found->second;
}

std::optional<ContentRange> Response::range() const {
  const auto words = split(replace_all(replace_all(header("content-range"), "-", " "), "/", " "), ' ');
  if (words.size() != 4) return std::nullopt;
  const long long first = parse_integer(words[1]).value_or(-1), last = parse_integer(words[2]).value_or(-1),
                  size = parse_integer(words[3]).value_or(-1);
  if (first < 0 || last < first || size <= last) return std::nullopt;
  return ContentRange{static_cast<std::uint64_t>(first), static_cast<std::uint64_t>(last),
                      static_cast<std::uint64_t>(size)};
}

class Http::Queue {
public:
  explicit Queue(const Options& options) : m_budget(options.retry_budget), m_end(options.deadline) {}

  void wait() {
    const auto until = Clock::now() + std::chrono::milliseconds(100);
    const std::size_t before = m_finished;
    while (!m_transfers.empty()) {
      if (Clock::now() < m_end) {
        launch();
        collect();
      } else {
        give_up();
      }
      m_transfers.remove_if([](const Transfer& transfer) { return transfer.done; });
      if (m_finished != before || Clock::now() >= until) {
        return;
      }
      const auto pause = std::chrono::ceil<std::chrono::milliseconds>(next_launch(until) - Clock::now());
      curl_multi_poll(m_multi.get(), nullptr, 0, std::max(static_cast<int>(pause.count()), 0), nullptr);
    }
  }

  void add(Request request) { m_transfers.push_back({.request = std::move(request)}); }
  void forgive() { m_given_up.clear(); }

  Progress progress() const {
    Progress progress{.finished = m_finished, .pending = m_transfers.size(), .bytes = m_bytes};
    for (const Transfer& transfer : m_transfers) {
      progress.bytes += transfer.exchange ? transfer.exchange->received() : 0;
    }
    return progress;
  }

private:
  /// Starting TLS and reading settings is left until now, because a warm plan needs neither.
  void start_curl() {
    m_settings = NetworkSettings::load();
    m_multi = {curl_global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK ? curl_multi_init() : nullptr,
               curl_multi_cleanup};
    if (!m_multi) {
      throw SystemError("libcurl could not start");
    }
    curl_multi_setopt(m_multi.get(), CURLMOPT_MAXCONNECTS, static_cast<long>(k_most_at_once));
  }

  bool has_room_for(const Transfer& transfer) const {
    return m_active < (transfer.request.can_wait ? k_most_that_can_wait : k_most_at_once);
  }

  void launch() {
    if (!m_multi) {
      start_curl();
    }
    const auto time = Clock::now();
    const auto bytes = progress().bytes;
    for (Transfer& transfer : m_transfers) {
      if (transfer.exchange || transfer.not_before > time || !has_room_for(transfer)) {
        continue;
      }
      if (!transfer.address) {
        transfer.address = Address::parse(transfer.request.url);
      }
      if (transfer.address) {
        transfer.exchange =
            std::make_unique<Exchange>(m_multi.get(), transfer.request, *transfer.address, m_settings);
        transfer.launched = time;
        transfer.bytes_before = bytes;
        ++m_active;
      } else {
        fail(transfer, "the index links to it by an address that is not http or https");
      }
    }
  }

  void give_up() {
    for (Transfer& transfer : m_transfers) {
      if (transfer.exchange) release(transfer);
      fail(transfer, "it had not answered when the time was up");
    }
  }

  Clock::time_point next_launch(Clock::time_point latest) const {
    for (const Transfer& transfer : m_transfers) {
      if (!transfer.exchange && has_room_for(transfer)) {
        latest = std::min(latest, transfer.not_before);
      }
    }
    return latest;
  }

  void collect() {
    int count = 0;
    curl_multi_perform(m_multi.get(), &count);
    // Taken before any parsing, so that our own work is not held against a server.
    const auto time = Clock::now();
    const auto bytes = progress().bytes;
    std::map<CURL*, CURLcode> results;
    while (const CURLMsg* message = curl_multi_info_read(m_multi.get(), &count)) {
      results[message->easy_handle] = message->data.result;
    }
    for (Transfer& transfer : m_transfers) {
      if (!transfer.exchange) {
        continue;
      }
      if (const auto result = results.find(transfer.exchange->handle()); result != results.end()) {
        conclude(transfer, result->second);
      } else if (const auto limit = silence_limit(transfer);
                 time - transfer.exchange->last_progress() > limit) {
        const auto since = release(transfer)->last_progress();
        retry_or_fail(transfer, BadResponse("timed out"), since, {});
      } else if (time - transfer.launched > time_limit(transfer, bytes)) {
        release(transfer);
        retry_or_fail(transfer, BadResponse("is too slow"), transfer.launched, {});
      }
    }
  }

  /// A steady drip is never silent. So an exchange gets five budgets, and more only for the bytes that came
  /// meanwhile: those of all transfers, since they share one line.
  Clock::duration time_limit(const Transfer& transfer, std::uint64_t bytes) const {
    const std::uint64_t per_second = transfer.request.destination ? 32 << 10 : 256 << 10;
    return 5 * m_budget + std::chrono::seconds((bytes - transfer.bytes_before) / per_second);
  }

  Clock::time_point deadline_of(const Transfer& transfer, Clock::time_point trouble_began) const {
    const auto own = transfer.deadline.value_or(trouble_began + m_budget);
    const auto shared = m_given_up.find(transfer.address->origin);
    return shared == m_given_up.end() ? own : std::min(own, shared->second);
  }

  Clock::duration silence_limit(const Transfer& transfer) const {
    const auto since = transfer.exchange->last_progress();
    // A download that is well under way again is no longer held to the deadline of its earlier fault.
    const auto left =
        transfer.exchange->received() > (1 << 20) ? m_budget : deadline_of(transfer, since) - since;
    return std::clamp<Clock::duration>(left, m_budget / 12, m_budget * 5 / 8);
  }

  std::unique_ptr<Exchange> release(Transfer& transfer) {
    --m_active;
    m_bytes += transfer.exchange->received();
    return std::move(transfer.exchange);
  }

  void conclude(Transfer& transfer, CURLcode result) {
    const std::unique_ptr<Exchange> exchange = release(transfer);
    Response response;
    try {
      response = exchange->finish(result);
      if (is_redirect(response.status)) {
        follow(transfer, response);
        return;
      }
      transfer.request.on_response(response);
      transfer.done = true;
      ++m_finished;
    } catch (const BadResponse& fault) {
      retry_or_fail(transfer, fault, exchange->last_progress(), pause_asked_for(response));
    } catch (const SystemError& error) {
      fail(transfer, error.what());
    }
  }

  /// We follow redirects ourselves, so that each hop gets credentials by its own origin.
  static void follow(Transfer& transfer, const Response& response) {
    const std::string location = response.header("location");
    auto target = location.empty() ? std::nullopt : Address::parse(location, transfer.address->url);
    if (!target || (transfer.address->is_secure() && !target->is_secure())) {
      throw BadResponse(target ? "redirected from https to http" : "redirected to no valid address",
                        BadResponse::Retry::no);
    }
    if (++transfer.redirects > k_most_redirects) {
      throw BadResponse(fmt::format("redirected more than {} times", k_most_redirects),
                        BadResponse::Retry::no);
    }
    transfer.address = std::move(target);
  }

  void retry_or_fail(Transfer& transfer, const BadResponse& fault, Clock::time_point began,
                     std::chrono::seconds asked) {
    transfer.deadline = deadline_of(transfer, began);
    transfer.not_before =
        Clock::now() + std::max<Clock::duration>(asked, m_budget / 100 * (1 << transfer.tries));
    ++transfer.tries;
    if (fault.worth_retrying() && transfer.tries < k_most_tries && transfer.not_before < *transfer.deadline) {
      transfer.address.reset();
      transfer.redirects = 0;
      return;
    }
    std::string reason = transfer.address->origin + ' ' + fault.what();
    if (asked.count() > 0) {
      reason += fmt::format(" and asked for a pause of {} s", asked.count());
    }
    if (fault.worth_retrying()) {
      m_given_up.emplace(transfer.address->origin, *transfer.deadline);
    }
    fail(transfer, reason);
  }

  void fail(Transfer& transfer, const std::string& reason) {
    transfer.done = true;
    ++m_finished;
    transfer.request.on_failure(reason);
  }

  Clock::duration m_budget;
  Clock::time_point m_end;
  NetworkSettings m_settings;
  std::unique_ptr<CURLM, CURLMcode (*)(CURLM*)> m_multi{nullptr, nullptr};
  std::list<Transfer> m_transfers;
  /// When each failing origin's budget runs out. Its requests share it, so that a plan which meets one
  /// failure after another still ends within one budget.
  std::map<std::string, Clock::time_point> m_given_up;
  std::size_t m_active = 0;
  std::size_t m_finished = 0;
  std::uint64_t m_bytes = 0;
};

Http::Http(const Options& options) : m_queue(std::make_unique<Queue>(options)) {}
Http::~Http() = default;

void Http::get(Request request) {
  m_queue->add(std::move(request));
}

void Http::wait() {
  m_queue->wait();
}

void Http::forgive() {
  m_queue->forgive();
}

Progress Http::progress() const {
  return m_queue->progress();
}

}  // namespace cumatrix::index
