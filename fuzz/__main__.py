"""Fuzz each target in turn. Those that read bytes get a codec built under AddressSanitizer."""

import argparse
import importlib
import os
import shutil
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

import atheris

from fuzz import TARGETS

ROOT = Path(__file__).parent.parent
WORK = ROOT / "build" / "fuzz"
TREE, FINDINGS = WORK / "tree", WORK / "findings"
_LONGEST_INPUT = 4096


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m fuzz", description=__doc__)
    parser.add_argument("--only", choices=TARGETS, action="append", help="default: every target")
    parser.add_argument("--seconds", type=int, default=200, help="for each target")
    parser.add_argument("replay", nargs="*", help="run these findings once instead")
    options = parser.parse_args()

    names = options.only or list(TARGETS)
    # SQL reaches the codec only with valid columns, and runs many times faster unsanitized.
    environments = {"sql": dict(os.environ)}
    if sanitized := set(names) - {"sql"}:
        _build()
        _require_detection(environment := _sanitized_environment())
        environments |= dict.fromkeys(sanitized, environment)
    for name in names:
        arguments = options.replay or _search_arguments(name, options.seconds)
        command = [sys.executable, "-m", "fuzz.engine", name, *arguments]
        if status := subprocess.call(command, env=environments[name]):
            return status
    return 0


def _search_arguments(name: str, seconds: int) -> list[str]:
    target = importlib.import_module(TARGETS[name])
    FINDINGS.mkdir(parents=True, exist_ok=True)
    words = target.words()
    return [
        str(_seeded_corpus(name, target.seeds())),
        *([f"-dict={_dictionary(name, words)}"] if words else []),
        f"-max_total_time={seconds}",
        f"-max_len={_LONGEST_INPUT}",
        f"-artifact_prefix={FINDINGS}/{name}-",
        "-timeout=20",
        "-rss_limit_mb=4096",
        "-malloc_limit_mb=256",
        "-print_final_stats=1",
    ]


def _build() -> None:
    skipped = shutil.ignore_patterns("*.so", "__pycache__", "*.egg-info")
    for stale in TREE.glob("codec/**/*.py"):
        stale.unlink()
    shutil.copytree(ROOT / "codec", TREE / "codec", ignore=skipped, dirs_exist_ok=True)
    shutil.copy2(ROOT / "setup.py", TREE)
    # Linked without the sanitizer's runtime: the one that atheris brings is preloaded instead.
    tools = {"CC": "gcc -fsanitize=address -fno-omit-frame-pointer", "LDSHARED": "gcc -shared"}
    subprocess.run(
        [sys.executable, "setup.py", "--quiet", "build_ext", "--build-lib", "codec"],
        cwd=TREE,
        env=os.environ | tools,
        check=True,
    )


def _sanitized_environment() -> dict[str, str]:
    # The compiler's own runtime would take the coverage hooks from libFuzzer, and blind it.
    runtime = Path(atheris.path()) / "asan_with_fuzzer.so"
    return os.environ | {
        # Without the C++ library at start-up, Arrow's first exception aborts.
        "LD_PRELOAD": f"{runtime} libstdc++.so.6",
        # That runtime is clang's, and takes gcc's static variables for double definitions.
        "ASAN_OPTIONS": "detect_leaks=0:detect_odr_violation=0:malloc_context_size=2",
        "PYTHONPATH": os.pathsep.join([str(TREE / "codec"), str(ROOT)]),
        "PYTHONMALLOC": "malloc",
        "ARROW_DEFAULT_MEMORY_POOL": "system",
        "OMP_NUM_THREADS": "1",
        "POLARS_MAX_THREADS": "1",
    }


def _require_detection(environment: dict[str, str]) -> None:
    """A run without findings means nothing unless a real fault would have been one."""
    for fault in ("heap-buffer-overflow", "heap-use-after-free"):
        command = [sys.executable, "-m", "fuzz.buffers", fault]
        report = subprocess.run(command, env=environment, capture_output=True, text=True).stderr
        if f"AddressSanitizer: {fault}" not in report:
            sys.exit(f"AddressSanitizer missed a deliberate {fault}\n{report}")
        print(f"AddressSanitizer caught a deliberate {fault}", flush=True)


def _seeded_corpus(name: str, seeds: Iterable[bytes]) -> Path:
    corpus = WORK / f"corpus-{name}"
    corpus.mkdir(exist_ok=True)
    for number, seed in enumerate(seeds):
        (corpus / f"seed-{number}").write_bytes(seed)
    return corpus


def _dictionary(name: str, words: Iterable[str]) -> Path:
    path = WORK / f"{name}.dict"
    path.write_text("".join(f'"{word}"\n' for word in words))
    return path


if __name__ == "__main__":
    sys.exit(main())
