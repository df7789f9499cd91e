#include <fmt/format.h>
#include <fmt/ranges.h>

#include "suite/launch/launch_model.hpp"
#include "suite/launch/programs/script.hpp"

namespace cumatrix::suite {
namespace {

template <typename Enumeration>
std::string_view nth(Enumeration which, std::initializer_list<std::string_view> names) {
  return names.begin()[static_cast<std::size_t>(which)];
}

std::string work_text(const Script& script, const Work& work, bool as_node) {
  const char* const async = work.streamless ? "" : "Async";
  if (work.verb == Verb::kernel) {
    return fmt::format("{}, {}, {} B shared, into {} memory",
                       nth(work.launcher, {as_node ? "plain" : "cuLaunchKernel", "packed arguments",
                                           as_node ? "plain" : "cuLaunchKernelEx", "cooperative"}),
                       describe(work.shape), work.shape.shared, name_of(work.place));
  }
  if (work.verb == Verb::host) return work.variant ? "cuStreamAddCallback" : "a host function";
  if (work.verb == Verb::write)
    return fmt::format("{} bits{}", work.wide ? 64 : 32, work.variant ? ", in a batch" : "");
  std::string call = fmt::format("cuMemset{}D{}{}, ", work.variant ? "D2" : "", 8 * work.box.element, async);
  if (work.verb == Verb::copy) {
    const auto name = nth(work.copier, {"cuMemcpy", "cuMemcpyXtoY", "cuMemcpy2D", "cuMemcpy3D",
                                        "cuMemcpyPeer", "12.8's cuMemcpyBatch", "cuMemcpyBatch"});
    call = fmt::format("{}{}, ", name, async);
  }
  if (as_node) call.clear();
  if (work.verb == Verb::copy) {
    call += fmt::format(
        "{} in {} memory ",
        work.source == k_constant_slot ? "a constant" : "the bytes of " + name_of_work(script, work.source),
        name_of(work.from));
  }
  const std::string box = work.box.describe();
  return fmt::format("{}to {} memory: {}", call, name_of(work.place), box.substr(0, box.find(", which")));
}

std::string operation_text(const Script& script, const Operation& operation, bool as_node) {
  const Verb verb = operation.verb;
  if (verb <= Verb::write) {
    const Work& work = script.works[operation.work];
    return fmt::format("{}{} ({})", name_of_work(script, operation.work), work.gated ? " behind a gate" : "",
                       work_text(script, work, as_node));
  }
  std::string text(name_of(verb));
  if (verb == Verb::await) {
    text += fmt::format(" {} by {}", name_of_work(script, operation.work),
                        nth(script.works[operation.work].comparison, {"GEQ", "EQ", "AND", "NOR"}));
  }
  if (verb == Verb::allocate || verb == Verb::free)
    text += " the block of " + name_of_work(script, operation.work);
  if (verb == Verb::record || verb == Verb::wait || verb == Verb::query_event || verb == Verb::sync_event)
    text += fmt::format(" {}", operation.event);
  if (verb == Verb::condition)
    text += fmt::format(" {} {}", operation.is_switch ? "SWITCH" : "IF", operation.condition);
  for (const std::size_t body : operation.bodies) {
    std::vector<std::string> nodes;
    for (const Node& node : script.graphs[body])
      nodes.push_back(
          fmt::format("{} after {}", operation_text(script, node.operation, true), members(node.after)));
    text += fmt::format(" {{{}}}", fmt::join(nodes, "; "));
  }
  return text;
}

std::string action_text(const Script& script, const Action& action) {
  const Verb verb = action.operation.verb;
  const char* const newer = ", by the calls of CUDA 12.3";
  const std::string stream =
      fmt::format("{}{}: ", name_of_stream(action.stream), action.null_handle ? " (as null)" : "");
  if (verb == Verb::update) {
    return fmt::format(
        "node {}: {}{}{}", *action.node,
        nth(action.change, {"set in the executable graph to ", "set, and the whole graph updated, to ",
                            "disable", "enable"}),
        action.change < Change::disable ? operation_text(script, action.replacement, true) : "",
        action.newer && action.change < Change::disable ? newer : "");
  }
  if (action.node) {
    const Node& node = script.graphs[action.graph][*action.node];
    return fmt::format(
        "{}node {} after {}: {}{}{}", action.captures[action.stream] ? stream : "", *action.node,
        members(node.after), operation_text(script, node.operation, node.manner != Manner::captured),
        nth(node.manner, {"", ", its edges added later", ", with other edges that are removed",
                          ", beside a node that is destroyed", ", its parameters set later", ", captured"}),
        node.newer && node.manner != Manner::captured ? newer : "");
  }
  std::string text = operation_text(script, action.operation, false);
  if (verb == Verb::begin && action.newer)
    text += fmt::format(" into the graph, after {}", members(action.after));
  if (action.cloned) text += " by way of a clone";
  if (action.frees_on_launch) text += ", to free its blocks at the next launch";
  const bool streamless = verb == Verb::query_event || verb == Verb::sync_event ||
                          verb == Verb::sync_context || verb == Verb::instantiate;
  return streamless ? text : stream + text;
}

}  // namespace

std::string_view name_of(Verb verb) {
  return nth(verb, {"kernel",
                    "host function",
                    "copy",
                    "fill",
                    "write",
                    "wait for",
                    "record event",
                    "wait for event",
                    "allocate",
                    "free",
                    "empty",
                    "child graph",
                    "conditional",
                    "query",
                    "query event",
                    "synchronise",
                    "synchronise event",
                    "synchronise the context",
                    "begin a capture",
                    "end the capture",
                    "instantiate the graph",
                    "launch the graph",
                    "update"});
}

std::string name_of_stream(unsigned stream) {
  return fmt::format("{} stream",
                     nth(stream, {"first non-blocking", "second non-blocking", "blocking",
                                  "urgent non-blocking", "urgent blocking", "per-thread", "legacy"}));
}

std::string name_of_work(const Script& script, std::size_t work) {
  return fmt::format("{} {}", name_of(script.works[work].verb), work);
}

std::string describe(const Script& script) {
  std::string text;
  for (std::size_t i = 0; i < script.actions.size(); ++i)
    text += fmt::format("\n  {}. {}", i + 1, action_text(script, script.actions[i]));
  return text;
}

}  // namespace cumatrix::suite
