"""The release archive, used outside the checkout on a machine with no Rust."""

import os
import shutil
import subprocess
import tarfile
from pathlib import Path

from harness.environment import REGION, ROOT
from harness.resources import IotPolicy
from harness.stack import SETTLE_SECONDS

RUST = ("cargo", "cargo-lambda", "rustc", "rustup")


def path_without_rust(path, folder):
    """Links every other program into one folder, since Rust may share a folder with them."""
    folder.mkdir()
    for directory in filter(Path.is_dir, map(Path, path.split(os.pathsep))):
        for program in directory.absolute().iterdir():
            if program.name not in RUST and not (folder / program.name).is_symlink():
                (folder / program.name).symlink_to(program)
    assert not shutil.which("cargo", path=folder)
    return f"PATH={folder}"


def test_the_archive_installs_a_working_stack_with_no_rust(any_stack, tmp_path):
    command = [ROOT / "infra/release", "--out", tmp_path]
    archive = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout.strip()
    with tarfile.open(archive) as contents:
        contents.extractall(tmp_path, filter="data")
    release = Path(archive.removesuffix(".tar.gz"))
    subprocess.run(["sha256sum", "--check", "--quiet", "SHA256SUMS"], cwd=release, check=True)
    path = path_without_rust(any_stack.environment["PATH"], tmp_path / "bin")

    def run(program, *arguments):
        done = any_stack.run("env", path, release / program, *arguments)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    oldest = ["qemu-x86_64", "-cpu", "qemu64", release / "aftercare", "demo", "iot-policy"]
    assert "repaired" in subprocess.run(oldest, capture_output=True, text=True, check=True).stdout
    assert "repaired" in run("aftercare", "demo")
    assert (release / "terraform/example/../../functions/aftercare-iot-policy.zip").is_file()

    refused = any_stack.run(release / "deploy", "--region", REGION, "Architecture=arm64")
    assert refused.returncode == 2
    assert "not built for arm64" in refused.stderr

    settings = ("DryRun=false", f"SettleSeconds={SETTLE_SECONDS}")
    assert "Repairs are on" in run("deploy", "--region", REGION, *settings)
    policy = IotPolicy(any_stack, name="from-the-archive")
    policy.spoil()
    any_stack.wait_until_idle()
    assert policy.versions() == [2, 3, 4, 5]
    assert "repaired" in run("aftercare", "history", "iot-policy", policy.name)
