#!/usr/bin/env python3
"""Write the table of include/cumatrix/checks/kinds.def into docs/findings.md and the rules' schema."""

import json
import re
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
START = "<!-- scripts/list_findings.py writes the rest. -->\n"
HEADER = "| Finding | Severity | If named | Meaning |\n|---|---|---|---|\n"
SEVERITIES = {"blocks": "blocks", "warns": "warning", "unknown": "unknown"}
EXCUSES = {"runs": "runs", "skips": "does not run", "release": "`accept` only", "never": "cannot be"}
EXCUSES["result"] = EXCUSES["release"]


def wanted_files() -> dict[Path, str]:
    table = (ROOT / "include/cumatrix/checks/kinds.def").read_text()
    tables = ""
    excuses = {}
    for line in table.split("\n\n", 1)[1].splitlines():
        if row := re.fullmatch(r'KIND\((\w+), (\w+), (\w+), (".*")\)', line):
            name = row[1].replace("_", "-")
            excuses[name] = row[3]
            excuse = "silenced" if row.group(2, 3) == ("warns", "runs") else EXCUSES[row[3]]
            tables += f"| `{name}` | {SEVERITIES[row[2]]} | {excuse} | {json.loads(row[4])} |\n"
        elif line.startswith("// "):
            tables += f"\n### {line[3:]}\n\n{HEADER}"
        elif line:
            raise SystemExit(f"kinds.def: neither a row nor a heading: {line}")

    page, schema = ROOT / "docs/findings.md", ROOT / "schemas/rules.schema.json"
    text = schema.read_text()
    for key, allowed in (
        ("waivable_kind", {"runs", "skips"}),
        ("acceptable_kind", {"runs", "skips", "release", "result"}),
    ):
        names = json.dumps([name for name, excuse in excuses.items() if excuse in allowed])
        text = re.sub(rf'("{key}": .*"enum": )\[.*?\]', rf"\1{names}", text)
    return {page: page.read_text().split(START)[0] + START + tables, schema: text}


if __name__ == "__main__":
    for path, text in wanted_files().items():
        path.write_text(text)
