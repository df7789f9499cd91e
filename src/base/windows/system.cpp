#include "cumatrix/base/system.hpp"

#include "base/windows/api.hpp"
// These need windows.h first.
#include <fcntl.h>
#include <io.h>
#include <shellapi.h>
#include <winternl.h>

#include <cstdio>
#include <cstdlib>

#include "base/os.hpp"
#include "cumatrix/base/diagnostic.hpp"

namespace cumatrix {
namespace {

BOOL WINAPI on_console_event(DWORD event) {
  os::note_interrupt();
  // After any other event Windows ends the process as soon as this returns.
  if (event != CTRL_C_EVENT && event != CTRL_BREAK_EVENT) Sleep(4000);
  return TRUE;
}

}  // namespace

const Host& host() {
#if defined(_M_ARM64) || defined(__aarch64__)
  static const Host facts{.os = Os::windows, .arch = Arch::arm64};
#else
  static const Host facts{.os = Os::windows, .arch = Arch::amd64};
#endif
  return facts;
}

std::vector<std::string> start_program(int /*argc*/, char** /*argv*/) {
  for (std::FILE* file : {stdin, stdout, stderr}) _setmode(_fileno(file), _O_BINARY);
  // The code page belongs to the console, which outlives us.
  static const UINT code_page = GetConsoleOutputCP();
  if (SetConsoleOutputCP(CP_UTF8)) std::atexit([] { SetConsoleOutputCP(code_page); });
  // No dialogue may wait for a click on a runner. Children inherit this.
  SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX | SEM_NOOPENFILEERRORBOX);

  int count = 0;
  wchar_t** words = CommandLineToArgvW(GetCommandLineW(), &count);
  std::vector<std::string> arguments;
  for (int i = 1; i < count; ++i) arguments.push_back(os::narrow(words[i]));
  LocalFree(words);
  return arguments;
}

void catch_interrupts() {
  SetConsoleCtrlHandler(on_console_event, TRUE);
}

void close_handle(std::intptr_t handle) {
  CloseHandle(reinterpret_cast<HANDLE>(handle));
}

void* default_object_attributes() {
  static OBJECT_ATTRIBUTES attributes{.Length = sizeof(OBJECT_ATTRIBUTES)};
  return &attributes;
}

bool os::shows_colour(Stream stream) {
  const HANDLE console = GetStdHandle(stream == Stream::out ? STD_OUTPUT_HANDLE : STD_ERROR_HANDLE);
  DWORD mode = 0;
  return GetConsoleMode(console, &mode) && SetConsoleMode(console, mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
}

void os::reader_left() {}

}  // namespace cumatrix
