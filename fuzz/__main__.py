"""Build the codec under AddressSanitizer, in a copy of its own, and fuzz it."""

import argparse
import os
import shutil
import subprocess
import sys
from pathlib import Path

import atheris

from fuzz.targets import seeds, words

ROOT = Path(__file__).parent.parent
WORK = ROOT / "build" / "fuzz"
TREE, CORPUS, FINDINGS = WORK / "tree", WORK / "corpus", WORK / "findings"
_LONGEST_INPUT = 4096


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m fuzz", description=__doc__)
    parser.add_argument("--seconds", type=int, default=600)
    parser.add_argument("replay", nargs="*", help="run these findings once instead")
    options = parser.parse_args()

    _build()
    environment = _sanitized_environment()
    _require_detection(environment)
    arguments = options.replay or [
        str(_seeded_corpus()),
        f"-dict={_dictionary()}",
        f"-max_total_time={options.seconds}",
        f"-max_len={_LONGEST_INPUT}",
        f"-artifact_prefix={FINDINGS}/",
        "-timeout=20",
        "-rss_limit_mb=4096",
        "-malloc_limit_mb=256",
        "-print_final_stats=1",
    ]
    FINDINGS.mkdir(exist_ok=True)
    return subprocess.call([sys.executable, "-m", "fuzz.engine", *arguments], env=environment)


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


def _seeded_corpus() -> Path:
    CORPUS.mkdir(exist_ok=True)
    for number, seed in enumerate(seeds()):
        (CORPUS / f"seed-{number}").write_bytes(seed)
    return CORPUS


def _dictionary() -> Path:
    path = WORK / "words.dict"
    path.write_text("".join(f'"{word}"\n' for word in words()))
    return path


if __name__ == "__main__":
    sys.exit(main())
