"""Holds the docs, the schema and the resolver to the table of findings."""

import re
import runpy

from support.repo import ROOT


def test_the_docs_and_the_schema_follow_the_table():
    for path, text in runpy.run_path(str(ROOT / "scripts/list_findings.py"))["wanted_files"]().items():
        assert path.read_text() == text, "run scripts/list_findings.py"


def test_the_resolvers_kinds_are_in_the_table():
    table = (ROOT / "include/cumatrix/checks/kinds.def").read_text()
    sources = "".join(path.read_text() for path in ROOT.glob("src/resolve/*.cpp"))
    bodies = re.findall(r"to_string\(\w+::Kind kind\) \{(.*?)\n\}", sources, re.S)
    assert len(bodies) == 2
    for name in re.findall(r'return "(.*)"', "".join(bodies)):
        assert f"KIND({name.replace('-', '_')}," in table
