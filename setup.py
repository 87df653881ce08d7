"""Compiles every .pyx file as the module that its path names. The rest is in pyproject.toml."""

import os
from pathlib import Path

import numpy
from Cython.Build import cythonize
from setuptools import Extension, setup

# Kernels run unchecked: their Python callers validate every index and offset first.
DIRECTIVES = {
    "language_level": 3,
    "boundscheck": False,
    "wraparound": False,
    "initializedcheck": False,
    "cdivision": True,
}

kernels = [
    Extension(
        ".".join(path.with_suffix("").parts[1:]),
        [str(path)],
        include_dirs=[numpy.get_include()],
        define_macros=[("NPY_TARGET_VERSION", "NPY_2_0_API_VERSION")],
        extra_compile_args=["-O3", "-g0"],
    )
    for root in ("codec", "server")
    for path in sorted(Path(root).rglob("*.pyx"))
]
setup(
    ext_modules=cythonize(
        kernels, build_dir="build/cython", include_path=["codec"], compiler_directives=DIRECTIVES
    ),
    options={"build_ext": {"parallel": os.cpu_count()}},
)
