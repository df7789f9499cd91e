"""Whatever is done to the files, `list` gives cells or a located error."""

import json
import os
import random
import re

from support.repo import ROOT

ROUNDS = int(os.environ.get("CUMATRIX_DAMAGE_ROUNDS", "60"))
SCRAPS = [
    "",
    "~",
    "''",
    "[]",
    "{}",
    "[[]]",
    "[~]",
    "{a: b}",
    "[{}]",
    "'{'",
    "'{cu}'",
    "-1",
    "9" * 30,
    "é",
    "'*'",
]
TOKEN = re.compile(r"'[^'\n]*'|\[[^][\n]*\]|\{[^{}\n]*\}|[\w.-]+")


def samples(page):
    return re.findall(r"```yaml\n(.*?)```", (ROOT / "docs" / page).read_text(), re.S)


def damage(text, chance):
    tokens = list(TOKEN.finditer(text)) + list(re.finditer(r"[\w.-]+", text))
    token = chance.choice(tokens)
    scrap = chance.choice(
        [*chance.sample(SCRAPS, 3), chance.choice(tokens)[0], chance.choice("\t\n:,'\"#&*!|>")]
    )
    return text[: token.start()] + scrap + text[token.end() :]


def test_damage_never_crashes(repo):
    clean = [*samples("files.md"), "".join(samples("rules.md"))]
    codes = set()
    for seed in range(ROUNDS):
        chance = random.Random(seed)
        texts = list(clean)
        which = chance.choice([0, 0, 1, 2, 2, 2, 2])
        texts[which] = damage(texts[which], chance)
        done = repo.files(*(text.encode() for text in texts)).run("list", "--format", "json")
        codes.add(done.returncode)
        if done.returncode == 0:
            assert json.loads(done.stdout)["cells"], seed
        else:
            assert done.returncode == 2, (seed, done.stderr)
            assert re.search(r"^ci/[\w-]+\.yml(:\d+)?: error: ", done.stderr, re.M), (seed, done.stderr)
    assert codes == {0, 2}
