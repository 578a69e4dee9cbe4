"""Puts all of cargo-mutants' mutants into one copy of the tree, each behind a switch.

A build for each mutant would take hours. With `MUTANT=N` set, this one build is mutant N.
"""

import hashlib
import json
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

FILES = [
    "functions/*/rules/src/decide/**",
    "functions/*/rules/src/event.rs",
    "functions/*/rules/src/event/**",
    "shared/rules/src/lost.rs",
    "shared/engine/src/engine/{gate,apply,report,findings,publish}.rs",
    "shared/engine/src/ledger/record.rs",
]
SWITCH = """
pub fn is_mutant(number: usize) -> bool {
    use std::{env::var, sync::LazyLock};
    static CHOSEN: LazyLock<Option<usize>> = LazyLock::new(|| var("MUTANT").ok()?.parse().ok());
    static LISTS: LazyLock<bool> = LazyLock::new(|| var("LIST_REACHED").is_ok());
    if *LISTS {
        println!("reached {number}");
    }
    *CHOSEN == Some(number)
}
"""


@dataclass
class Mutant:
    number: int
    name: str
    file: str
    key: str
    """Its name and its line's text, which survive edits elsewhere in the file."""
    body: range
    """The lines between its function's braces."""
    text: str
    is_lazy: bool
    """Its function returns an iterator, whose type each mutant would change."""

    def digest(self) -> str:
        return hashlib.sha256((self.key + self.text).encode()).hexdigest()


def read_mutant(number: int, listed: Any) -> Mutant:
    lines = Path(listed["file"]).read_text().splitlines(keepends=True)
    function, start, end = listed["function"], listed["span"]["start"], listed["span"]["end"]
    first, last = function["span"]["start"]["line"] - 1, function["span"]["end"]["line"] - 1
    opening = next(at for at in range(first, last) if lines[at].endswith("{\n"))
    before = [
        *lines[opening + 1 : start["line"] - 1],
        lines[start["line"] - 1][: start["column"] - 1],
    ]
    after = [lines[end["line"] - 1][end["column"] - 1 :], *lines[end["line"] : last]]
    what = listed["name"].split(": ", 1)[1]
    return Mutant(
        number,
        listed["name"],
        listed["file"],
        f"{what}: {lines[start['line'] - 1].strip()}",
        range(opening + 1, last),
        "".join([*before, listed["replacement"], *after]),
        function["return_type"].startswith("-> impl"),
    )


def list_mutants(files: list[str]) -> list[Mutant]:
    command = ["cargo", "mutants", "--workspace", "--list", "--json"]
    listed = json.loads(subprocess.check_output([*command, *(f"--file={f}" for f in files)]))
    # A constant cannot be switched at run time.
    return [read_mutant(number, it) for number, it in enumerate(listed) if it["function"]]


def woven(file: str, mutants: list[Mutant]) -> Iterator[tuple[str, Mutant | None]]:
    """Each line of the new file, with the mutant that it belongs to."""
    lines, done = Path(file).read_text().splitlines(), 0
    yield "#![allow(warnings)]", None
    crate = "crate" if file.startswith("shared/rules") else "aftercare_rules"
    ordered = sorted(mutants, key=lambda mutant: mutant.body.start)
    for body, group in groupby(ordered, lambda mutant: mutant.body):
        yield from ((line, None) for line in lines[done : body.start])
        its_own = list(group)
        wrap = "Vec::from_iter({{\n{}\n}}).into_iter()" if its_own[0].is_lazy else "{{\n{}\n}}"
        for mutant in its_own:
            branch = (
                f"if {crate}::is_mutant({mutant.number}) {{ return {wrap.format(mutant.text)}; }}"
            )
            yield from ((line, mutant) for line in branch.splitlines())
        original = wrap.format("\n".join(lines[body.start : body.stop]))
        yield from ((line, None) for line in original.splitlines())
        done = body.stop
    yield from ((line, None) for line in lines[done:])


def write_tree(tree: Path, mutants: list[Mutant]) -> dict[tuple[str, int], Mutant]:
    """Returns the mutant of each file and line. Files that stay the same keep their date."""
    owners: dict[tuple[str, int], Mutant] = {}
    for copied in list(tree.rglob("*.rs")):
        if not copied.relative_to(tree).exists():
            copied.unlink()
    listing = ["git", "ls-files", "--cached", "--others", "--exclude-standard"]
    for file in subprocess.check_output(listing, text=True).splitlines():
        if not Path(file).is_file():
            continue
        content = Path(file).read_bytes()
        if its_own := [mutant for mutant in mutants if mutant.file == file]:
            lines = list(woven(file, its_own))
            owners |= {(file, at): mutant for at, (_, mutant) in enumerate(lines, 1) if mutant}
            content = "\n".join(line for line, _ in lines).encode()
        elif file == "shared/rules/src/lib.rs":
            content += SWITCH.encode()
        elif file == "Cargo.toml":
            # Another version shares the built SDK, and can never be taken for the real crates.
            content = content.replace(b'"\nedition', b'-mutants"\nedition')
        if not (tree / file).exists() or (tree / file).read_bytes() != content:
            (tree / file).parent.mkdir(parents=True, exist_ok=True)
            (tree / file).write_bytes(content)
    return owners


def lines_at_fault(span: Any) -> Iterator[tuple[str, int]]:
    yield span["file_name"], span["line_start"]
    if span["expansion"]:
        yield from lines_at_fault(span["expansion"]["span"])


def build(tree: Path, mutants: list[Mutant]) -> tuple[list[Mutant], list[Any]]:
    """Builds the tests. Returns the mutants that compile, and cargo's messages."""
    memo = tree / "unviable.txt"
    unviable = set(memo.read_text().split() if memo.exists() else [])
    while True:
        mutants = [mutant for mutant in mutants if mutant.digest() not in unviable]
        owners = write_tree(tree, mutants)
        command = ["cargo", "test", "--workspace", "--no-run", "--quiet", "--message-format=json"]
        done = subprocess.run(command, cwd=tree, capture_output=True, text=True)
        messages = [json.loads(line) for line in done.stdout.splitlines()]
        if done.returncode == 0:
            return mutants, messages
        errors = [m["message"] for m in messages if m.get("message", {}).get("level") == "error"]
        spans = [span for error in errors for span in error["spans"] if span["is_primary"]]
        found = {owners[at].digest() for s in spans for at in lines_at_fault(s) if at in owners}
        if not found:
            raise SystemExit("".join(error["rendered"] for error in errors) + done.stderr)
        unviable |= found
        memo.write_text("\n".join(unviable))
