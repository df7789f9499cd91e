"""Cells share unpacked wheels, and none can spoil another through them."""

import io
import json
import os
import random
import resource
import shutil
import subprocess
import tarfile
import time
import zipfile
from dataclasses import replace
from pathlib import Path

import pytest
from support.index import Index, Response, write_wheels
from support.machine import Runner

FILE = "$(echo $VIRTUAL_ENV/lib/*/site-packages/lib/value.py)"
PRISTINE = "python -c 'from lib.value import x; assert x == 1, x'"
EDITS = {
    "appended": f"echo 'x = 2' >> {FILE}",
    "time put back": f"touch -r {FILE} when; echo 'x = 2' 1<> {FILE}; touch -r when {FILE}",
    "permissions": f"chmod -x {FILE}",
}
PROJECTS = {"lib": {"1.0": {"contents": {"lib/value.py": "x = 1\n"}}}, "other": {"1.0": {}}}


def rules(*steps, package="lib"):
    steps = steps or [{"run": 'eval "$DO"'}]
    return {
        "install": {"all": {"require": package}},
        "steps": [{"id": f"s{number}", "install": "all", **step} for number, step in enumerate(steps)],
    }


@pytest.fixture
def runner(tmp_path):
    runner = Runner(tmp_path)
    runner.cache = tmp_path / "cache/cumatrix/v1"
    runner.env.pop("PYTHONDONTWRITEBYTECODE", None)
    with Index(PROJECTS) as runner.index:
        runner.env["PIP_INDEX_URL"] = runner.index.url
        runner.plan(rules())
        yield runner


def outcome(runner, script, *options):
    return runner.run_plan(*options, env={"DO": script}).result["outcome"]


def held(runner, script):
    """Starts a cell whose step waits for the file `go`, and then runs the script."""
    wait = f"touch waiting; until [ -e go ]; do sleep 0.02; done; {script}"
    process = runner.start("run", "--plan", "plan.json", "--results", "held", env={"DO": wait})
    while not (runner.path / "waiting").exists():
        assert process.poll() is None, process.communicate()
        time.sleep(0.02)
    return process


def let_go(runner, process):
    runner.write("go", "")
    return process.communicate(timeout=60)[0], process.returncode


def unpacked(runner, name="lib/value.py"):
    return list(runner.cache.glob(f"trees/*/files/site/{name}"))


def test_a_warm_cell_links_files_and_bytecode_and_needs_no_archive(runner):
    assert outcome(runner, PRISTINE) == "passed"
    shutil.rmtree(runner.cache / "wheels")
    [source] = unpacked(runner)
    [bytecode] = unpacked(runner, "lib/__pycache__/value.*.pyc")
    linked = f"test {FILE} -ef {source} -a $(dirname {FILE})/__pycache__/value.*.pyc -ef {bytecode}"
    assert outcome(runner, f"{PRISTINE}; {linked}", "--offline") == "passed"
    assert outcome(runner, f"test ! {FILE} -ef {source}", "--keep", "kept") == "passed"
    assert runner.cache.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("edit", EDITS)
def test_an_edit_in_place_spoils_no_later_cell(runner, edit):
    assert outcome(runner, EDITS[edit]) == "passed"
    assert outcome(runner, f"{PRISTINE}; test -x {FILE}", "--offline") == "passed"


def test_bytecode_that_a_step_wrote_is_not_kept(runner):
    swap = f"echo 'x = 2' > new; touch -r {FILE} new; mv new {FILE}"
    assert outcome(runner, f"{swap}; python -c 'import lib.value'") == "passed"
    assert outcome(runner, PRISTINE) == "passed"


@pytest.mark.parametrize("damage", ["edited", "removed", "list"])
def test_a_tree_that_changed_between_runs_is_not_used(runner, damage):
    outcome(runner, "true")
    [file] = unpacked(runner)
    was = file.stat()
    if damage == "removed":
        file.unlink()
    elif damage == "list":
        os.truncate(file.parents[3] / "list", 30)
    else:
        time.sleep(0.02)
        file.write_text("x = 2\n")
        os.utime(file, ns=(was.st_atime_ns, was.st_mtime_ns))
    assert outcome(runner, PRISTINE) == "passed"
    assert len(unpacked(runner)) == 1


def test_an_edit_beside_another_cell_is_unknown_once(runner):
    other = held(runner, PRISTINE)
    assert outcome(runner, EDITS["appended"]) == "unknown"
    summary, code = let_go(runner, other)
    assert code == 3
    assert "lib/value.py was edited in place while another run on this machine shared it" in summary

    for name in ("go", "waiting"):
        (runner.path / name).unlink()
    other = held(runner, PRISTINE)
    assert outcome(runner, EDITS["appended"]) == "passed"
    assert let_go(runner, other)[1] == 0


def test_a_run_that_came_and_went_casts_no_doubt_on_a_later_edit(runner):
    editor = held(runner, EDITS["appended"])
    assert outcome(runner, PRISTINE) == "passed"
    assert let_go(runner, editor)[1] == 0


@pytest.mark.parametrize("installer", ["uv", "pip"])
def test_a_later_step_runs_no_bytecode_of_the_release_that_it_replaced(runner, installer):
    runner.index.publish({"lib": {f"{n}.0": {"contents": {"single.py": f"x = {n}"}} for n in (2, 3)}})
    check = "for option in -s -O; do python $option -c 'from single import x; exit(x != %d)'; done"
    steps = [{"id": f"s{n}", "install": f"v{n}", "run": check % n} for n in (2, 3)]
    install = {f"v{n}": {"require": f"lib=={n}.0"} for n in (2, 3)}
    runner.plan({"install": install, "steps": steps}, options=["--refresh"])
    done = runner.run_plan("--installer", installer)
    assert done.returncode == 0, done.stderr


def test_kept_bytecode_hides_no_warning_of_its_source(runner):
    runner.index.publish({"lib": {"2.0": {"contents": {"lib/odd.py": "x = 1; x is 1"}}}})
    runner.plan(rules(), options=["--refresh"])
    assert outcome(runner, "python -c 'import lib.odd'") == "passed"
    assert outcome(runner, "python -W error -c 'import lib.odd'") == "failed"


def test_no_umask_or_owner_of_an_earlier_run_reaches_a_later_cell(runner):
    was = os.umask(0o077)
    try:
        assert outcome(runner, "true") == "passed"
    finally:
        os.umask(was)
    as_installed = f"test $(stat -c %a {FILE}) = 755 -a -O {FILE}"
    assert outcome(runner, f"{as_installed}; chown 1234 {FILE} || test $UID != 0") == "passed"
    assert outcome(runner, as_installed) == "passed"


def test_an_edit_stays_in_the_environment_that_it_was_made_in(runner):
    steps = [{"run": PRISTINE}, {"fresh": True, "run": EDITS["appended"]}, {"run": PRISTINE}]
    runner.plan(rules(*steps, {"run": EDITS["appended"]}, {"fresh": True, "run": PRISTINE}))
    done = runner.run_plan()
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("options", [[], ["--keep", "kept"]])
def test_a_tree_that_changed_before_its_step_is_not_used(runner, options):
    edit = f"echo 'x = 2' >> $(echo {runner.cache}/trees/*/files/site/lib/value.py); sleep 1"
    both = rules({"install": "first", "run": edit}, {"run": PRISTINE})
    both["install"]["first"] = {"require": "other"}
    runner.plan(both)
    done = runner.run_plan(*options)
    assert done.returncode == 0, done.stderr


def test_clearing_spares_what_a_run_uses_and_sweeps_what_a_killed_one_left(runner):
    process = held(runner, PRISTINE)
    assert runner.json("cache", "--clear")[1]["parts"]["unpacked"]["entries"] == 1
    process.kill()
    process.communicate()
    assert list(Path(runner.env["TMPDIR"]).glob("cumatrix-*"))
    assert outcome(runner, "true") == "passed"
    assert not list(Path(runner.env["TMPDIR"]).glob("cumatrix-*"))
    assert len(list(runner.cache.glob("trees/*"))) == 1
    assert runner.json("cache", "--clear")[1]["bytes"] == 0


def test_the_limit_drops_what_was_used_longest_ago(runner):
    runner.index.publish({name: {"1.0": {"contents": {f"{name}/big": "x" * 10**6}}} for name in "abc"})
    for name in "abac":
        runner.plan(rules(package=name))
        assert outcome(runner, "true", "--cache-limit", "2.5 MB") == "passed"
    assert sorted(path.parent.name for path in unpacked(runner, "*/big")) == ["a", "c"]
    done = runner.run("cache", env={"CUMATRIX_CACHE_LIMIT": "8"})
    assert done.stderr == "CUMATRIX_CACHE_LIMIT: error: '8' is not a size such as 8GB or 500MB\n"


def test_a_cache_that_a_workflow_restored_is_used(runner):
    outcome(runner, "true")
    shutil.rmtree(runner.cache / "wheels")
    with tarfile.open(runner.path / "cache.tar", "w", format=tarfile.GNU_FORMAT) as archive:
        archive.add(runner.cache, "v1")
    shutil.rmtree(runner.cache)
    subprocess.run(["tar", "xf", runner.path / "cache.tar", "-C", runner.cache.parent], check=True)
    assert outcome(runner, PRISTINE, "--offline") == "passed"


def test_a_cache_that_cannot_be_written_is_copied_from_or_done_without(runner):
    outcome(runner, "true")
    # Permissions would not stop root.
    (runner.cache / "locks").unlink()
    (runner.cache / "locks").mkdir()
    assert outcome(runner, EDITS["appended"], "--offline") == "passed"
    assert [file.read_text() for file in unpacked(runner)] == ["x = 1\n"]
    assert outcome(runner, PRISTINE, "--cache-dir", "plan.json/below") == "passed"


@pytest.mark.parametrize("when", ["unpacking", "in a step"])
def test_a_full_disk_is_unknown(runner, when):
    if when == "unpacking":
        runner.index.publish({"lib": {"2.0": {"contents": {"lib/big": "x" * 10**6}}}})
        runner.plan(rules(), options=["--refresh"])
    done = subprocess.run(
        [runner.machine.program, "run", "--plan", "plan.json", "--format", "json"],
        cwd=runner.path,
        env={**runner.env, "DO": "head -c 900000 /dev/zero > big"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, 500_000)),
        capture_output=True,
        check=False,
    )
    [result] = json.loads(done.stdout)["results"]
    assert (done.returncode, result["outcome"]) == (3, "unknown")
    assert "file too large" in result["reason"]


def with_own_mounts(runner, script):
    """Runs bash where it may mount what no one else sees. `$RUN` runs a cell."""
    bash = ["unshare", "--user", "--map-root-user", "--mount", "bash", "-exc"]
    if not shutil.which("unshare"):
        pytest.skip("needs unshare")
    if subprocess.run([*bash, "true"], check=False).returncode != 0:
        pytest.skip("the kernel forbids user namespaces")
    env = {**runner.env, "RUN": f"{runner.machine.program} run", "DO": "true"}
    done = subprocess.run(
        [*bash, script], cwd=runner.path, env=env, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stderr


@pytest.mark.parametrize(("folder", "options"), [("disk", "noexec"), ("a:b", "exec")])
def test_no_environment_goes_in_a_cache_where_its_programs_would_not_run(runner, folder, options):
    runner.write("do", f"{PRISTINE}; test -x {FILE}")
    with_own_mounts(
        runner,
        f"""mkdir {folder}; mount -t tmpfs -o {options} none {folder}
        DO='. ./do' $RUN --plan plan.json --cache-dir {folder}""",
    )


def test_a_tree_of_another_user_is_copied(runner):
    outcome(runner, "true")
    for tree in runner.cache.glob("trees/*"):
        for path in [*tree.iterdir(), tree]:
            path.chmod(path.stat().st_mode & 0o555)
    runner.write("do", f"{PRISTINE}; test $(stat -c %h {FILE}) = 1")
    # In a namespace that maps no user, permissions stop root too.
    with_own_mounts(runner, "DO='. ./do' unshare --user $RUN --plan plan.json")


@pytest.fixture
def small_disk(runner):
    """The start of a script: a disk of 16 MiB has the cache and the results, and a to c take 6 MB each."""
    noise = random.Random(1).randbytes(3 * 10**6)
    runner.index.publish({name: {"1.0": {"contents": {f"{name}/big": noise}}} for name in "abc"})
    for name in "abc":
        runner.plan(rules(package=name))
        (runner.path / "plan.json").rename(runner.path / f"{name}.json")
    return """mkdir disk; mount -t tmpfs -o size=16m none disk
        run() { $RUN --cache-dir disk/cache --results disk/results "$@"; }
        run --plan a.json; run --plan b.json
        """


def test_the_cache_gives_way_on_a_disk_that_fills_below_its_limit(runner, small_disk):
    log = with_own_mounts(
        runner,
        small_disk
        + """run --plan c.json
        cat /dev/zero > disk/other || true
        $RUN --cache-dir disk/cache --plan c.json --offline
        run --plan c.json""",
    )
    assert log.count("the disk is full: starting again") == 1


def test_a_disk_with_no_inode_left_is_full_too(runner):
    runner.write("do", "trap 'rm -r disk/many' EXIT; mkdir disk/many; touch disk/many/{1..2000}")
    with_own_mounts(
        runner,
        """mkdir disk; mount -t tmpfs -o size=10g,nr_inodes=900 none disk
        LC_ALL=C DO='. ./do' $RUN --plan plan.json --cache-dir disk || code=$?; test $code = 3""",
    )


def test_a_step_that_the_cache_left_no_space_is_unknown_once(runner, small_disk):
    with_own_mounts(
        runner,
        small_disk
        + """export DO='trap "rm disk/big" EXIT; head -c 6000000 /dev/zero > disk/big' LC_ALL=C
        run --plan b.json || code=$?; test $code = 3
        run --plan b.json""",
    )


class Unseekable(io.BytesIO):
    """zipfile then writes each member's sizes after it."""

    def seek(self, *_):
        raise OSError


def rezipped(wheel, form):
    """The same files, with an executable, a script and data, in one of the forms that zip archives take."""
    out = Unseekable() if "sizes after" in form else io.BytesIO()
    with zipfile.ZipFile(wheel) as old, zipfile.ZipFile(out, "w") as new:
        files = {name: old.read(name) for name in old.namelist()}
        files |= {
            "lib/": b"",
            "lib/a, é.txt": b"text" * 500_000,
            "lib/empty": b"",
            "lib/tool": b"#!/bin/sh\n",
            "lib-1.0.data/purelib/moved.py": b"def main(): print('moved')\n",
            "lib-1.0.data/scripts/script": b"#!python\nimport moved\n",
            "lib-1.0.data/data/share/note": b"note",
            "lib-1.0.dist-info/entry_points.txt": b"[console_scripts]\nentry = moved:main\n",
        }
        for name, data in files.items():
            info = zipfile.ZipInfo(name)
            info.external_attr = (0o100755 if data.startswith(b"#!") else 0o100644) << 16
            info.compress_type = zipfile.ZIP_STORED if "stored" in form else zipfile.ZIP_DEFLATED
            with new.open(info, "w", force_zip64="zip64" in form) as member:
                member.write(data)
    return out.getvalue()


@pytest.mark.parametrize("form", ["pip", "stored", "sizes after, zip64", "sizes after, stored"])
def test_a_wheel_installs_and_uninstalls_whole(runner, form):
    [wheel] = write_wheels(runner.path / "made", {"lib": PROJECTS["lib"]})
    body = rezipped(wheel, form)
    page = f'<html><body><a href="/{wheel.name}">{wheel.name}</a></body></html>'.encode()
    runner.index.fault = lambda request, response: (
        Response(200, body=body)
        if request.path.endswith(".whl")
        else Response(200, page, {"Content-Type": "text/html"})
    )
    script = """cd $VIRTUAL_ENV; entry; script; test -s share/note; cd lib/*/site-packages
        lib/tool; test -e lib/empty -a ! -x lib/empty -a $(wc -c < 'lib/a, é.txt') = 2000000
        uv pip uninstall lib; test ! -e lib -a ! -e moved.py -a ! -e $VIRTUAL_ENV/bin/entry"""
    runner.plan(rules({"run": script, "unplanned": "it uninstalls"}), options=["--refresh"])
    step = runner.run_plan("--installer", "pip" if form == "pip" else "uv").result["steps"][0]
    assert "output" not in step and step["unplanned"]["lib"] == ""


def test_a_wheel_cannot_write_outside_its_tree(runner):
    runner.index.publish({"lib": {"2.0": {"contents": {"../../escaped": ""}}}})
    runner.plan(rules(), options=["--refresh", "--inspect", "none"])
    done = runner.run_plan()
    assert done.returncode == 1 and "its file '../../escaped' has no place in an environment" in done.stderr
    assert not list(runner.path.parent.rglob("escaped"))


@pytest.mark.parametrize("version", ["1!2.0", "1.0+cu13"])
def test_an_epoch_and_a_label_that_only_the_name_has_install(runner, version):
    [wheel] = write_wheels(runner.path / "dist", {"app": {version.removesuffix("+cu13"): {}}})
    wheel.rename(wheel.with_name(f"app-{version}-py3-none-any.whl"))
    runner.plan({**rules(), "install": {"all": {"artifact": "app"}}}, options=["--wheels", "dist"])
    done = runner.run_plan("--wheels", "dist", env={"DO": "python -c 'import app'"})
    assert (done.returncode, done.result["installed"]) == (0, {"app": version}), done.stderr


@pytest.mark.parametrize("late", ["/simple/lib/", ".whl"])
def test_a_node_that_is_a_moment_behind_is_asked_again(runner, late):
    behind = [404]
    runner.index.fault = lambda request, response: (
        replace(response, status=behind.pop()) if behind and request.path.endswith(late) else None
    )
    assert (outcome(runner, PRISTINE, "--cache-dir", "empty"), behind) == ("passed", [])


def test_modules_are_compiled_while_libraries_download(runner):
    modules = {f"lib/m{number}.py": "x = 1" for number in range(90)}
    runner.index.publish(
        {"lib": {"2.0": {"requires": ["other"], "contents": {**modules, "lib/bad.py": "1 +"}}}}
    )
    runner.plan(rules(), options=["--refresh"])

    def until_compiled(request, response):
        end = time.monotonic() + 60
        while "other-1.0" in request.path and len(list(runner.cache.glob("keys/*"))) < 2:
            assert time.monotonic() < end
            time.sleep(0.02)

    runner.index.fault = until_compiled
    assert outcome(runner, "set $VIRTUAL_ENV/lib/*/site-packages/lib/__pycache__/*; test $# = 91") == "passed"


def test_a_wheel_under_test_is_imported_only_after_the_native_routes(runner):
    check = "import os, sys; assert os.path.exists(sys.prefix + '/../suite.json')"
    write_wheels(runner.path / "dist", {"app": {"1.0": {"contents": {"app/__init__.py": check}}}})
    runner.plan(
        {**rules({"suite": True}), "install": {"all": {"artifact": "app"}}}, options=["--wheels", "dist"]
    )
    runner.machine.tell(hang=1)
    done = runner.run_plan("--wheels", "dist")
    assert done.returncode == 0 and "stack.imports            ok" in done.stderr, done.stderr


def test_a_step_may_empty_the_cache(runner):
    runner.plan(rules({"run": f"rm -r {runner.cache}"}, {"fresh": True, "run": PRISTINE}))
    done = runner.run_plan()
    assert done.returncode == 0, done.stderr
