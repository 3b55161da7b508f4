import numpy as np
import pytest
from numpy.testing import assert_array_equal

from sona_assets.storage.cache import Cache, delete_unreferenced_arrays

LARGE_ARRAY = np.asfortranarray(np.random.default_rng(0).random((300, 300), np.float32))


def test_a_large_array_is_stored_once_and_deleted_when_unreferenced(tmp_path):
    cache = Cache(tmp_path)
    for name in "ab":
        cache.save(name, "key", {name: LARGE_ARRAY, "flags": np.ones(200_000, bool)})
    assert len(list(cache.array_directory.iterdir())) == 2

    cache.save("a", "key", 1)
    delete_unreferenced_arrays(cache.array_directory)
    assert_array_equal(cache.load("b", "key")["b"], LARGE_ARRAY, strict=True)
    assert cache.load("b", "key")["b"].flags.writeable

    cache.save("b", "key", 1)
    delete_unreferenced_arrays(cache.array_directory)
    assert list(cache.array_directory.iterdir()) == []


@pytest.mark.parametrize(
    "corrupt", [lambda data: data[:100], lambda data: data[:500] + bytes(9) + data[509:]]
)
def test_a_corrupt_array_is_a_cache_miss(corrupt, tmp_path):
    cache = Cache(tmp_path)
    cache.save("a", "key", LARGE_ARRAY)
    (file,) = cache.array_directory.iterdir()
    file.write_bytes(corrupt(file.read_bytes()))

    assert cache.load("a", "key") is None
    assert_array_equal(cache.get_or_compute("a", "key", lambda: LARGE_ARRAY), LARGE_ARRAY)
