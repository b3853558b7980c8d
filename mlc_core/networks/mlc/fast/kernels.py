"""Compiles our C++ for this processor, once. Each kernel has a plain twin, for where that fails."""

import ctypes
import os
import zlib
from contextlib import suppress
from functools import cache
from hashlib import sha256
from pathlib import Path
from subprocess import CalledProcessError, run
from tempfile import TemporaryDirectory

from mlc_core.errors import InputError
from mlc_core.files import cache_folder, replacing
from mlc_core.training.hardware import processor_name

HERE = Path(__file__).parent
FLAGS = ("-O3", "-march=native", "-std=c++17", "-ffp-contract=fast", "-shared", "-fPIC")


@cache
def kernel(name: str) -> ctypes.CDLL | None:
    command = [os.environ.get("CXX", "c++"), *FLAGS, str(HERE / f"{name}.cpp")]
    with (
        suppress(OSError, CalledProcessError),
        TemporaryDirectory(ignore_cleanup_errors=True) as folder,
    ):
        # With its headers and macros, the source tells the compiler's version and instructions.
        code = run([*command, "-E", "-dD"], check=True, capture_output=True).stdout
        key = sha256(code + repr((command, processor_name())).encode()).hexdigest()
        kept, library = cache_folder() / "kernels" / key, Path(folder, "kernel.so")
        try:  # zlib has a checksum, and loading a damaged library could end the process
            library.write_bytes(zlib.decompress(kept.read_bytes()))
        except (OSError, zlib.error):
            run([*command, "-o", library], check=True, capture_output=True)
            with suppress(OSError, InputError), replacing(kept) as copy:
                copy.write_bytes(zlib.compress(library.read_bytes()))
        return ctypes.CDLL(str(library))
    return None
