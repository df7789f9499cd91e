#include "cumatrix/binaries/library_names.hpp"

#include <algorithm>
#include <vector>

#include "cumatrix/base/text.hpp"

namespace cumatrix::binaries {
namespace {

bool matches_any(const std::vector<std::string>& globs, std::string_view name) {
  return std::ranges::any_of(globs, [&](const std::string& glob) { return glob_match(glob, name); });
}

/// In lower case, so that one glob fits a library on Linux and on Windows.
std::string without_lib(std::string_view name) {
  return to_lower(name.substr(name.starts_with("lib") ? 3 : 0));
}

}  // namespace

std::optional<NumberedName> NumberedName::parse(std::string_view name) {
  const std::string_view mark = name.ends_with(".dll") ? "64_" : ".so.";
  const auto at = name.find(mark);
  if (at == name.npos) return std::nullopt;
  const auto rest = name.substr(at + mark.size());
  const auto number = parse_integer(rest.substr(0, rest.find_first_not_of("0123456789")));
  if (!number) return std::nullopt;
  return NumberedName{std::string(name.substr(0, at + mark.size())), *number};
}

std::optional<int> NumberedName::cuda_major() const {
  static const auto k_stems = split(
      "libcudart.so. libcublas.so. libcublasLt.so. libnvrtc.so. libnvJitLink.so. "
      "cudart64_ cublas64_ cublaslt64_ nvrtc64_",
      ' ');
  if (std::ranges::find(k_stems, stem) == k_stems.end() || number > 999) return std::nullopt;
  return static_cast<int>(number >= 100 ? number / 10 : number);
}

bool is_machines(std::string_view name) {
  // What manylinux promises, and the driver's.
  static const auto k_linux = split(
      "libc.so.* libm.so.* libmvec.so.* libdl.so.* librt.so.* libpthread.so.* libutil.so.* libnsl.so.* "
      "libanl.so.* "
      "libresolv.so.* libcrypt.so.* ld-linux* libstdc++.so.* libgcc_s.so.* libatomic.so.* libz.so.1 "
      "libexpat.so.1 "
      "libX11.so.* libXext.so.* libXrender.so.* libICE.so.* libSM.so.* libGL.so.* libEGL.so.* "
      "libgobject-2.0.so.* "
      "libgthread-2.0.so.* libglib-2.0.so.* libpython3* libcuda.so* libnvidia-* libnvcuvid.so.* "
      "libnvoptix.so.*",
      ' ');
  static const auto k_windows = split(
      "api-ms-* ext-ms-* msvc* vcruntime* vcomp* concrt* ucrtbase* python3* nvcuda.dll nvml.dll nvapi* "
      "nvcuvid.dll "
      "nvencodeapi* advapi32.dll bcrypt*.dll cfgmgr32.dll comctl32.dll comdlg32.dll crypt32.dll d3d*.dll "
      "dbghelp.dll "
      "dxgi.dll gdi32.dll imagehlp.dll imm32.dll iphlpapi.dll kernel32.dll mf.dll mfplat.dll mswsock.dll "
      "ncrypt.dll "
      "netapi32.dll ntdll.dll ole32.dll oleaut32.dll opengl32.dll pdh.dll powrprof.dll psapi.dll rpcrt4.dll "
      "secur32.dll setupapi.dll shell32.dll shlwapi.dll user32.dll userenv.dll version.dll winhttp.dll "
      "wininet.dll "
      "winmm.dll wintrust.dll ws2_32.dll wsock32.dll",
      ' ');
  return matches_any(name.ends_with(".dll") ? k_windows : k_linux, name);
}

bool is_distributions(std::string_view name) {
  static const auto k_names = split(
      "libavcodec.* libavdevice.* libavfilter.* libavformat.* libavutil.* libswresample.* libswscale.* "
      "libcrypto.* libssl.* libcurl.* libffi.* libgfortran.* libicu* libjpeg.* libtiff.* libwebp.* libxml2.*",
      ' ');
  return matches_any(k_names, name);
}

bool is_toolkits(std::string_view name) {
  static const auto k_names = split(
      "cudart* cublas* cufft* cufile* cupti* curand* cusolver* cusparse.* cusparse64* "
      "npp* nvblas* nvfatbin* nvjitlink* nvjpeg.* nvjpeg64* nvrtc* nvtoolsext* nvvm*",
      ' ');
  return matches_any(k_names, without_lib(name));
}

bool is_for_other_gpus(std::string_view name) {
  static const auto k_names = split(
      "amdhip64* hipblas* hipfft* hiprand* hiprtc* hipsolver* hipsparse* hsa-runtime64* miopen* rccl.* "
      "rocblas* rocfft* rocrand* rocsolver* rocsparse* sycl.* sycl?.dll ze_loader.*",
      ' ');
  return matches_any(k_names, without_lib(name));
}

bool is_renamed(std::string_view name) {
  const bool is_dll = name.ends_with(".dll");
  const auto stem = name.substr(0, name.find('.'));
  const auto dash = stem.rfind('-');
  if (dash == stem.npos) return false;
  const auto hash = stem.substr(dash + 1);
  // Digits alone may be a date.
  return hash.size() == (is_dll ? 32U : 8U) && hash.find_first_not_of("0123456789abcdef") == hash.npos &&
         hash.find_first_not_of("0123456789") != hash.npos;
}

}  // namespace cumatrix::binaries
