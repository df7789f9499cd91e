#include <array>
#include <cstddef>

#include "base/os.hpp"
#include "base/windows/api.hpp"
#include "cumatrix/base/diagnostic.hpp"
#include "cumatrix/base/text.hpp"

// libuv is not used here: it starts a child running before it can be put in a job of its own, and
// quotes too little for bash.
namespace cumatrix::os {
namespace {

void check_start(bool succeeded) {
  if (succeeded) return;
  const std::string reason = error_text();
  throw SystemError("cannot start a process: " + reason);
}

/// By the C runtime's rules: backslashes are doubled only before a quote. Programs built on MSYS2
/// also expand what is left unquoted.
std::string quoted_argument(std::string_view word) {
  if (!word.empty() && word.find_first_of(" \t\r\n\v\"'*?[{~") == std::string_view::npos)
    return std::string(word);
  std::string quoted = "\"";
  std::size_t backslashes = 0;
  for (const char c : word) {
    if (c == '"') quoted.append(backslashes + 1, '\\');
    backslashes = c == '\\' ? backslashes + 1 : 0;
    quoted += c;
  }
  return quoted.append(backslashes, '\\') + '"';
}

std::wstring command_line(const Path& program, const Command& command) {
  std::string line = '"' + program.string() + '"';
  for (std::size_t i = 1; i < command.arguments.size(); ++i)
    line += ' ' + quoted_argument(command.arguments[i]);
  return widen(line);
}

std::wstring environment_block(const Environment& environment) {
  // Names have no letter case here. Ours are all capitals, so one that is not was set on purpose, and wins.
  std::map<std::string, std::string> entries;
  // Sockets and random numbers fail in a process without this one.
  if (const auto root = environment_variable("SYSTEMROOT")) entries["SYSTEMROOT"] = "SYSTEMROOT=" + *root;
  for (const auto& [name, value] : environment) entries[to_upper(name)] = name + "=" + value;
  std::string block;
  for (const auto& entry : entries) block += entry.second + '\0';
  return widen(block + '\0');
}

/// Windows ends a job's processes when its last handle closes, which our own death does too.
class JobObject {
public:
  JobObject() : m_handle(CreateJobObjectW(nullptr, nullptr)) {
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits{};
    limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE;
    check_start(m_handle &&
                SetInformationJobObject(handle(), JobObjectExtendedLimitInformation, &limits, sizeof limits));
  }

  HANDLE handle() const { return m_handle.get(); }

  /// Waits a while for the processes to go, since they hold their files until then.
  void end() const {
    TerminateJobObject(handle(), 1);
    JOBOBJECT_BASIC_ACCOUNTING_INFORMATION counts{};
    for (int tries = 0; tries < 500; ++tries) {
      const bool known = QueryInformationJobObject(handle(), JobObjectBasicAccountingInformation, &counts,
                                                   sizeof counts, nullptr);
      if (!known || counts.ActiveProcesses == 0) return;
      Sleep(10);
    }
  }

private:
  Handle m_handle;
};

struct Pipe {
  Handle reader, writer;

  Pipe() {
    HANDLE read_end = nullptr, write_end = nullptr;
    check_start(CreatePipe(&read_end, &write_end, nullptr, 1 << 20));
    reader.reset(read_end);
    writer.reset(write_end);
  }

  /// Hands on what can be read without waiting, and says whether there was any.
  bool pass_on(Stream stream, const Command& command) const {
    DWORD size = 0;
    if (!PeekNamedPipe(reader.get(), nullptr, 0, nullptr, &size, nullptr) || size == 0) return false;
    std::string bytes(size, '\0');
    if (!ReadFile(reader.get(), bytes.data(), size, &size, nullptr)) return false;
    command.on_output(stream, std::string_view(bytes).substr(0, size));
    return true;
  }
};

/// Starts the process inside the job, with no handles but `streams` and the command's own.
Handle start_in_job(const Path& program, const Command& command, HANDLE job, std::array<HANDLE, 3> streams,
                    DWORD& failure) {
  std::vector<HANDLE> inherited(streams.begin(), streams.end());
  for (const auto handle : command.handles) inherited.push_back(reinterpret_cast<HANDLE>(handle));
  for (const HANDLE handle : inherited)
    check_start(SetHandleInformation(handle, HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT));

  SIZE_T size = 0;
  InitializeProcThreadAttributeList(nullptr, 2, 0, &size);
  std::vector<std::byte> storage(size);
  STARTUPINFOEXW startup{.StartupInfo = {.cb = sizeof(STARTUPINFOEXW),
                                         .dwFlags = STARTF_USESTDHANDLES,
                                         .hStdInput = streams[0],
                                         .hStdOutput = streams[1],
                                         .hStdError = streams[2]},
                         .lpAttributeList = reinterpret_cast<LPPROC_THREAD_ATTRIBUTE_LIST>(storage.data())};
  const auto set = [&](DWORD_PTR attribute, HANDLE* handles, std::size_t count) {
    return UpdateProcThreadAttribute(startup.lpAttributeList, 0, attribute, handles, count * sizeof(HANDLE),
                                     nullptr, nullptr);
  };
  constexpr DWORD_PTR k_job_list = 0x2000D;  // PROC_THREAD_ATTRIBUTE_JOB_LIST, which mingw-w64 10 lacks.
  check_start(InitializeProcThreadAttributeList(startup.lpAttributeList, 2, 0, &size) &&
              set(PROC_THREAD_ATTRIBUTE_HANDLE_LIST, inherited.data(), inherited.size()) &&
              set(k_job_list, &job, 1));

  auto line = command_line(program, command), environment = environment_block(*command.environment);
  const Path directory = command.directory.empty() ? std::filesystem::current_path()
                                                   : std::filesystem::absolute(command.directory);
  PROCESS_INFORMATION process{};
  // In a group of its own, Ctrl-C reaches only us.
  const bool started =
      CreateProcessW(program.c_str(), line.data(), nullptr, nullptr, TRUE,
                     EXTENDED_STARTUPINFO_PRESENT | CREATE_UNICODE_ENVIRONMENT | CREATE_NEW_PROCESS_GROUP,
                     environment.data(), directory.c_str(), &startup.StartupInfo, &process);
  failure = GetLastError();
  DeleteProcThreadAttributeList(startup.lpAttributeList);
  if (!started) return nullptr;
  CloseHandle(process.hThread);
  return Handle(process.hProcess);
}

}  // namespace

ProcessResult run(const Path& program, const Command& command) {
  const auto start = std::chrono::steady_clock::now();
  const JobObject job;
  Pipe input, out, error;
  input.writer.reset();
  DWORD code = 0;
  const Handle process =
      start_in_job(Path(executable_name(program.string())).make_preferred(), command, job.handle(),
                   {input.reader.get(), out.writer.get(), error.writer.get()}, code);
  if (!process) return {.end = ProcessResult::End::not_started, .error = error_text(code)};

  const auto pass_output = [&] {
    const bool any = out.pass_on(Stream::out, command);
    return error.pass_on(Stream::error, command) || any;
  };
  std::optional<ProcessResult::End> stopped;
  while (!stopped && WaitForSingleObject(process.get(), pass_output() ? 0 : 10) == WAIT_TIMEOUT) {
    stopped = reason_to_stop(command, start);
  }
  GetExitCodeProcess(process.get(), &code);
  job.end();
  pass_output();
  return stopped ? ProcessResult{.end = *stopped} : ProcessResult{.code = static_cast<int>(code)};
}

}  // namespace cumatrix::os
