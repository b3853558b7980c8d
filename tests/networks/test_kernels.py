"""A compiled kernel is kept between processes."""

import shutil

import pytest

from mlc_core.networks.mlc.fast import kernels

pytestmark = pytest.mark.skipif(not shutil.which("c++"), reason="no C++ compiler")


@pytest.fixture
def load(tmp_path, monkeypatch):
    """As a new process would. Gives the kernel's answer, and the number of builds so far."""
    compiler, builds = tmp_path / "compiler", tmp_path / "builds"
    logged = f'case "$*" in *" -o "*) echo >> {builds};; esac'
    compiler.write_text(f'#!/bin/sh\n{logged}\nexec c++ $EXTRA "$@"\n')
    compiler.chmod(0o755)
    (tmp_path / "vectors.h").write_text("#define ANSWER 1\n")
    source = '#include "vectors.h"\nextern "C" int answer() { return ANSWER; }\n'
    (tmp_path / "tiny.cpp").write_text(source)
    monkeypatch.setenv("CXX", str(compiler))
    monkeypatch.setenv("MLC_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(kernels, "HERE", tmp_path)
    return lambda: (kernels.kernel.__wrapped__("tiny").answer(), len(builds.read_text()))


def test_it_is_built_again_only_for_new_source_compiler_or_processor(load, tmp_path, monkeypatch):
    assert load() == load() == (1, 1)
    (tmp_path / "vectors.h").write_text("#define ANSWER 2\n")
    assert load() == load() == (2, 2)
    monkeypatch.setenv("EXTRA", "-DANOTHER_VERSION")
    assert load() == (2, 3)
    monkeypatch.setattr(kernels, "processor_name", lambda: "another")
    assert load() == (2, 4)


def test_a_damaged_copy_is_replaced(load, tmp_path):
    load()
    [kept] = (tmp_path / "cache/kernels").iterdir()
    kept.write_bytes(kept.read_bytes()[:-100])
    assert load() == load() == (1, 2)


def test_a_cache_that_cannot_be_used_costs_only_time(load, tmp_path):
    (tmp_path / "cache").write_text("a file, where a folder is needed")
    assert [load(), load()] == [(1, 1), (1, 2)]
