"""Installing from the last commit with this machine's compiler and libraries."""

from installed import check_installed, pip_install
from support.repo import ROOT


def test_pip_installs_from_a_git_url(repo, tmp_path):
    settings = [
        "cmake.build-type=Unoptimised",
        "cmake.define.CMAKE_CXX_COMPILER_LAUNCHER=ccache",
        f"cmake.define.CUMATRIX_KERNEL_IMAGES={ROOT}/build/images/kernels",
    ]
    options = [f"--config-settings={setting}" for setting in settings]
    programs = pip_install(tmp_path / "venv", *options, f"git+{ROOT.as_uri()}")
    check_installed(programs, repo)
