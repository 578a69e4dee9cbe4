"""Runs each mutant on the tests that reach it and on the simulation, until one of them fails."""

import argparse
import json
import os
import re
import subprocess
import sys
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any, NamedTuple

from weave import FILES, Mutant, build, list_mutants

RUNS = 500
# More tests than this take longer than the simulation.
FEW_TESTS = 40
LONGEST_SECONDS = "120"
SLOW_TESTS = ["damaged", "a_run_of_any_size", "250_stages"]
HARMLESS = Path(__file__).with_name("harmless.txt")


class Suite(NamedTuple):
    program: str
    folder: Path


def suites(messages: list[Any]) -> list[Suite]:
    """Not those that start the CLI or the simulation, which have no more to say and are slow."""
    built = [m for m in messages if m.get("executable") and m["profile"]["test"]]
    built = [m for m in built if m["target"]["name"] not in ("cli", "seeds", "breaks")]
    built.sort(key=lambda m: m["target"]["kind"] != ["lib"])
    return [Suite(m["executable"], Path(m["manifest_path"]).parent) for m in built]


def tests_that_reach(suite: Suite) -> dict[int, set[str]]:
    command = [suite.program, "--show-output", *(f"--skip={name}" for name in SLOW_TESTS)]
    variables = os.environ | {"LIST_REACHED": "1"}
    output = subprocess.check_output(command, cwd=suite.folder, env=variables, text=True)
    reached, test = defaultdict(set), ""
    for name, number in re.findall(r"^---- (\S+) stdout ----$|^reached (\d+)$", output, re.M):
        test = name or test
        if number:
            reached[int(number)].add(test)
    return reached


def fails(command: list[str], folder: Path, mutant: Mutant | None) -> bool:
    """A hang counts as a failure."""
    with subprocess.Popen(
        ["timeout", LONGEST_SECONDS, *command],
        cwd=folder,
        env=os.environ | {"MUTANT": str(mutant.number) if mutant else ""},
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    ) as process:
        if any(line.endswith(b"FAILED\n") for line in process.stdout or []):
            process.terminate()
    return process.returncode != 0


def simulation_fails(tree: Path, mutant: Mutant | None) -> bool:
    # With no mutant, each kind must pass all the seeds that a mutant of it gets.
    if mutant is None:
        kinds = [folder.parent.name for folder in Path("functions").glob("*/rules")]
        choices = [["--kind", kind] for kind in kinds]
    elif mutant.file.startswith("functions/"):
        choices = [["--kind", mutant.file.split("/")[1]]]
    else:
        choices = [[]]
    simulate = [str(tree / "built/simulate/bootstrap"), "--seeds", str(RUNS)]
    return any(fails([*simulate, *choice], tree, mutant) for choice in choices)


def catch(tree: Path, mutant: Mutant, reach: dict[Suite, dict[int, set[str]]]) -> str | None:
    reaching = {suite: reached.get(mutant.number, set()) for suite, reached in reach.items()}

    def a_test_fails(few: bool) -> bool:
        return any(
            fails([suite.program, "--exact", *tests], suite.folder, mutant)
            for suite, tests in reaching.items()
            if tests and (len(tests) <= FEW_TESTS) == few
        )

    if a_test_fails(few=True):
        return "caught by a test"
    if simulation_fails(tree, mutant):
        return "caught by the simulation"
    return "caught by a test" if a_test_fails(few=False) else None


def main(tree: Path, iterate: bool, files: list[str]) -> int:
    # A function's frame holds the variables of all its mutants.
    os.environ["RUST_MIN_STACK"] = str(64 << 20)
    listed = list_mutants(files)
    mutants, messages = build(tree, listed)
    reach = {suite: tests_that_reach(suite) for suite in suites(messages)}
    # Built as the functions are, to share their optimised SDK.
    optimised = ["--release", "--workspace", "--bin", "simulate", "--lambda-dir", "built"]
    subprocess.run(["cargo", "lambda", "build", "--quiet", *optimised], cwd=tree, check=True)
    if simulation_fails(tree, None):
        sys.exit("error: the simulation fails with no mutant; mend that first")

    memo = tree / "caught.json"
    caught = json.loads(memo.read_text()) if iterate and memo.exists() else {}
    harmless, tally = HARMLESS.read_text().splitlines(), Counter[str]()
    for mutant in mutants:
        digest = mutant.digest()
        caught[digest] = caught.get(digest) or catch(tree, mutant, reach)
        memo.write_text(json.dumps(caught))
        verdict = caught[digest] or ("harmless" if mutant.key in harmless else "MISSED")
        tally[verdict] += 1
        print(f"{verdict}: {mutant.name}", flush=True)
    print(f"\n{len(listed)} mutants, of which {len(mutants)} compile")
    for verdict, count in tally.most_common():
        print(f"{count:>5}  {verdict}")
    return min(tally["MISSED"], 1)


if __name__ == "__main__":
    parser = argparse.ArgumentParser("tests/mutants/run")
    parser.add_argument("tree", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("files", nargs="*", default=FILES, help="globs to mutate")
    parser.add_argument("--iterate", action="store_true", help="skip what was caught before")
    sys.exit(main(**vars(parser.parse_intermixed_args())))
