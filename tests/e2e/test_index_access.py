"""Finding the index and getting in: settings, credentials, proxies, and servers that we did not write."""

import base64
import contextlib
import os
import shutil
import socket
import subprocess
import sys
import time

import pytest
from support.index import Index, Response, write_wheels
from support.network import MATRIX, PROJECTS, READY, UNKNOWN, Planned, at
from support.repo import NO_INDEX

PASSWORD = "s3cr/t@"
IN_URL = "s3cr%2Ft%40"
BASIC = "Basic " + base64.b64encode(f"me:{PASSWORD}".encode()).decode()
# A folder of wheels cannot say that one is yanked.
ON_DISK = {**PROJECTS, "extra": {"1.0": {}, "3.0": {"python": "<3"}}}


def with_password(url):
    return url.replace("://", f"://me:{IN_URL}@")


def needs_password(request, _):
    return None if request.headers.get("authorization") == BASIC else Response(401)


def test_the_default_index_is_the_installers(repo):
    with Index(PROJECTS) as index:
        config = repo.write(
            "pip.conf",
            f"\ufeff[global]\r\nindex-url = {NO_INDEX}\r\nextra-index-url =\r\n  {NO_INDEX}\r\n"
            f"[install]\r\n; index-url = x\r\nIndex_URL:\r\n  {index.url.rstrip('/')}\r\n".encode(),
        )
        wrong = repo.write("wrong.conf", f"[global]\nindex-url = {NO_INDEX}\n")
        for env in (
            {"PIP_INDEX_URL": index.url, "UV_DEFAULT_INDEX": NO_INDEX, "PIP_CONFIG_FILE": wrong},
            {"PIP_INDEX_URL": "", "UV_DEFAULT_INDEX": f"ours={index.url}", "PIP_CONFIG_FILE": wrong},
        ):
            assert Planned(repo, None, env=env).verdict == READY
        # Offline, so that a misread file could not lead to the build's own default.
        env = {"PIP_INDEX_URL": "", "PIP_CONFIG_FILE": config}
        assert Planned(repo, None, "--offline", env=env).verdict == READY


def test_a_bad_address_is_bad_input_and_is_not_shown(repo):
    done = repo.files(MATRIX).run("plan", "--require", "app", env={"PIP_INDEX_URL": "http://me:s3cr t@/"})
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr == (
        "error: the address of index default is not a valid http or https URL\n"
        "  fix: write it as https://HOST/PATH, with any special characters of a password percent-encoded\n"
    )


@pytest.mark.parametrize("way", ["url", "netrc", "user and netrc", "environment"])
def test_credentials_reach_the_index_and_nothing_else(repo, way):
    netrc = repo.write("../netrc", f"machine 127.0.0.1 login me password {PASSWORD}\n")
    env = {
        "url": {},
        "netrc": {"NETRC": netrc},
        "user and netrc": {"NETRC": netrc},
        "environment": {"UV_INDEX_DEFAULT_USERNAME": "me", "UV_INDEX_DEFAULT_PASSWORD": PASSWORD},
    }[way]
    with Index(PROJECTS) as other, Index(PROJECTS) as index:

        def guard(request, response):
            if refusal := needs_password(request, response):
                return refusal
            if "/lib" in request.path:
                return Response(302, headers={"Location": other.origin + request.path})
            if request.path == "/simple/extra/":
                response.body = response.body.replace(b"/files/", f"{other.origin}/files/".encode())
            return response

        index.fault = guard
        urls = {"url": with_password(index.url), "user and netrc": index.url.replace("://", "://me@")}
        url = urls.get(way, index.url)
        good = Planned(repo, url, "--record", "recording.json", env=env)
        index.fault = at("/", Response(403))
        bad = Planned(repo, url, "--refresh", env=env)
    assert (good.verdict, bad.verdict) == (READY, UNKNOWN)
    assert len(other.requests) == 5
    assert not any("authorization" in request.headers for request in other.requests)
    netrc.unlink()
    kept = [path.read_bytes() for path in repo.path.parent.rglob("*") if path.is_file()]
    shown = [text.encode() for run in (good, bad) for text in (run.done.stdout, run.done.stderr)]
    assert len(kept) > 6
    assert not any(secret in data for data in kept + shown for secret in (b"s3cr", BASIC[6:].encode()))


@pytest.mark.parametrize("variable", ["http_proxy", "HTTP_PROXY", "PIP_PROXY"])
def test_a_proxy_carries_the_requests(repo, variable):
    unset = dict.fromkeys(["http_proxy", "HTTP_PROXY", "no_proxy", "NO_PROXY"], "")
    with Index(PROJECTS) as proxy, Index() as index:
        env = {**unset, variable: with_password(proxy.origin)}
        assert Planned(repo, index.url, env=env).verdict == READY
        assert {request.headers["proxy-authorization"] for request in proxy.requests} == {BASIC}
        assert index.requests == []
        for spared in ("127.0.0.1", f"other.test, 127.0.0.1:{index.port}"):
            assert (
                Planned(repo, index.url, "--refresh", env={**env, "no_proxy": spared}).verdict[0] == "blocked"
            )


def test_a_token_alone_is_sent_as_the_user(repo):
    with Index(PROJECTS) as index:
        Planned(repo, index.url.replace("://", "://token@"), env={"NETRC": "absent"})
    assert {request.headers["authorization"] for request in index.requests} == {"Basic dG9rZW46"}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextlib.contextmanager
def serving(command, port):
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as server:
        try:
            for _ in range(600):
                assert server.poll() is None
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.05)
            yield
        finally:
            server.terminate()


def test_pypiserver(repo, tmp_path):
    write_wheels(tmp_path / "wheels", ON_DISK)
    port = free_port()
    command = [sys.executable, "-m", "pypiserver", "run", "-i", "127.0.0.1", "-p", str(port)]
    with serving([*command, "--disable-fallback", tmp_path / "wheels"], port):
        url = f"http://127.0.0.1:{port}/simple/"
        assert Planned(repo, url).verdict == READY
        assert Planned(repo, url, require="nothing").verdict[0] == "blocked"


NGINX = """
daemon off; master_process off; pid nginx.pid; error_log stderr crit;
events {{}}
http {{
  access_log access.log;
  client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
  server {{
    listen 127.0.0.1:{port} ssl {protocol};
    ssl_certificate cert.pem; ssl_certificate_key key.pem;
    auth_basic index; auth_basic_user_file users;
    root .; autoindex on; gzip on;
    location /down/ {{ return 302 {plain}app/; }}
  }}
}}
"""


@pytest.mark.parametrize("protocol", ["", "http2"])
def test_nginx_with_tls_and_a_password(repo, tmp_path, protocol):
    site = tmp_path / "site"
    for name, releases in ON_DISK.items():
        write_wheels(site / "simple" / name, {name: releases})
    key = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out cert.pem"
    request = f"openssl req -x509 {key} -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(request.split(), cwd=site, check=True, capture_output=True)
    port = free_port()
    (site / "users").write_text(f"me:{{PLAIN}}{PASSWORD}\n")
    (site / "nginx.conf").write_text(NGINX.format(port=port, protocol=protocol, plain=NO_INDEX))
    nginx = shutil.which("nginx", path=os.environ["PATH"] + ":/usr/sbin")
    origin = f"https://127.0.0.1:{port}"
    url = with_password(f"{origin}/simple/")
    bundles = ["PIP_CERT", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE"]
    repo.env.update(dict.fromkeys([*bundles, "SSL_CERT_DIR"], ""))
    trust = {"PIP_CERT": site / "cert.pem"}
    with serving([nginx, "-p", site, "-c", "nginx.conf"], port):
        untrusted = Planned(repo, url)
        assert untrusted.verdict == UNKNOWN and f"{origin} could not be trusted" in untrusted.message
        assert Planned(repo, f"{origin}/simple/", env=trust).message.endswith("missing or wrong")
        for variable in bundles:
            assert Planned(repo, url, env={variable: site / "cert.pem"}).verdict == READY
        assert Planned(repo, url, env={"PIP_TRUSTED_HOST": f"a 127.0.0.1:{port}"}).verdict == READY
        assert Planned(repo, url, require="nothing", env=trust).verdict[0] == "blocked"
        assert Planned(repo, f"{origin}/down/", env=trust).message.endswith("redirected from https to http")
    log = (site / "access.log").read_text()
    assert '" 206 ' in log and ("HTTP/2" in log) == bool(protocol)
