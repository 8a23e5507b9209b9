"""Which engine the fixtures `cluster`, `usual` and `new_hood` give a test. Without a mark, it is Docker."""

import pytest

on_both_engines = pytest.mark.parametrize("cluster", ["docker", "kubernetes"], indirect=True)
on_kubernetes = pytest.mark.parametrize("cluster", ["kubernetes"], indirect=True)
alone_on_kubernetes = pytest.mark.parametrize("cluster", ["kubernetes alone"], indirect=True)
