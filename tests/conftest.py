"""Fixtures for all tests. Plain helpers are in `support`."""

import os

import pytest

os.environ["AWS_EC2_METADATA_DISABLED"] = "true"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """An empty current folder."""
    monkeypatch.chdir(tmp_path)
    return tmp_path
