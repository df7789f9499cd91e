"""The statically linked TLS: OpenSSL on Linux, Schannel on Windows."""

import shutil
import ssl
import subprocess
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from hosts import PLATFORMS, Host, host_of, sysroot
from installed import FROM_DIST, pip_install
from support.index import write_wheels

UNSET = dict.fromkeys(["REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE", "SSL_CERT_DIR"], "")


def make_certificate(repo, name):
    request = f"openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out {name} -subj /CN=localhost"
    command = [*request.split(), "-addext", "subjectAltName=DNS:localhost"]
    subprocess.run(command, cwd=repo.path, check=True, capture_output=True)


@pytest.fixture
def gate(repo):
    """Arguments that ask an index whose certificate is repo/cert.pem."""
    make_certificate(repo, "other.pem")
    make_certificate(repo, "cert.pem")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(repo.path / "cert.pem", repo.path / "key.pem")
    repo.env.update(UNSET)
    write_wheels(repo.path / "simple/app", {"app": {"1.0": {}}})
    with ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=repo.path)
    ) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"https://localhost:{server.server_port}/simple/"
        yield ["gate", "--index-url", url, "--python", "3.12", "--platform", "linux-64", "--require", "app"]
        server.shutdown()


def assert_refused(done):
    assert (done.returncode, b"could not be trusted" in done.stdout + done.stderr) == (3, True), done


@pytest.mark.parametrize("platform", PLATFORMS)
def test_a_certificate_that_the_system_does_not_know_is_refused(repo, gate, platform):
    if platform == "win-64":
        pytest.skip("wine's Schannel takes any certificate; test_the_wheel_refuses_it_too runs on Windows")
    assert_refused(host_of(platform).run(repo, *gate))


def test_the_wheel_refuses_it_too(repo, gate, tmp_path):
    assert_refused(Host(pip_install(tmp_path / "venv", *FROM_DIST)).run(repo, *gate))


@pytest.mark.parametrize("platform", PLATFORMS)
def test_a_named_bundle_decides(repo, gate, platform):
    host = host_of(platform)
    assert_refused(host.run(repo, *gate, env={"PIP_CERT": "other.pem"}))
    trusted = host.run(repo, *gate, env={"PIP_CERT": "cert.pem"})
    assert trusted.returncode == 0, trusted.stdout + trusted.stderr


@pytest.mark.skipif("linux-aarch64" not in PLATFORMS, reason="needs qemu")
def test_the_systems_certificates_are_found(repo, gate, tmp_path):
    # qemu looks for each absolute path in its own root first, so this system's store stays as it is.
    root = tmp_path / "root"
    (root / "etc/ssl/certs").mkdir(parents=True)
    shutil.copy(repo.path / "cert.pem", root / "etc/ssl/certs/ca-certificates.crt")
    for name in ("lib", "lib64"):
        (root / name).symlink_to(sysroot("aarch64") / name)
    done = Host(host_of("linux-aarch64").folder, ("qemu-aarch64", "-L", root)).run(repo, *gate)
    assert done.returncode == 0, done.stdout + done.stderr
