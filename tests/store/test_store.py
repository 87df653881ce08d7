import errno
import gc
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextvars import Context
from random import Random

import numpy as np
import pytest

from column_codec import Block, Error
from column_codec.columns import ConstantColumn
from column_codec.types import parse_type
from column_codec.types.registry import SAMPLES
from column_server import cancellation
from column_server.catalog.table import Bounds
from column_server.errors import Code, QueryError
from column_server.memory import Cache
from column_server.store import Store, disk, layout, records, sizes
from harness.blocks import block_of, column_of
from harness.random_types import comparable

SCHEMA = {"n": parse_type("Int64")}
MILLION = 1 << 20


def numbers(*bounds):
    return Block.from_data({"n": np.arange(*bounds)})


def schema_of(block):
    return {name: block[name].type for name in block.names}


def values(table):
    return [value for block in table.scan(["n"]) for value in block["n"].to_list()]


def failing(code, match=None):
    return pytest.raises(QueryError, match=match, check=lambda error: error.code == code)


def refuse(number):
    def fail(*_):
        raise OSError(number, os.strerror(number))

    return fail


class Site:
    """A store that can be opened again, and a look at its files."""

    def __init__(self, directory):
        self.directory = directory
        self.cache = Cache(64 << 20)
        self.store = Store(directory, self.cache)

    def reopen(self, capacity=64 << 20):
        self.store.close()
        self.cache = Cache(capacity)
        self.store = Store(self.directory, self.cache)
        return self.store

    def files(self, pattern="*"):
        return sorted(self.directory.rglob(pattern))

    def folder(self, table):
        return self.directory / layout.folder_name(table)


@pytest.fixture
def site(tmp_path):
    # Files must go when their last reader does, not at the next collection of cycles.
    gc.disable()
    site = Site(tmp_path / "store")
    yield site
    site.store.close()
    gc.enable()


@pytest.fixture
def store(site):
    site.store.create("t", SCHEMA, [numbers(3)])
    return site.store


@pytest.fixture
def no_fsync(monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda _: None)


def test_changes_are_there_after_reopening(site, store):
    assert store.insert("t", [numbers(3, 5), numbers(0), numbers(5, 6)]) == 3
    assert store.insert("t", [numbers(0)]) == 0
    for name in ("emptied", "dropped", "replaced"):
        assert store.create(name, SCHEMA, [numbers(2)]) == 2
    store.truncate("emptied")
    store.drop("dropped")
    store.create("replaced", SCHEMA, [numbers(7, 8)], or_replace=True)
    assert len(site.files("*.part")) == 3
    assert not site.folder("dropped").exists()
    for each in (store, site.reopen()):
        found = {name: values(table) for name, table in each.items()}
        assert found == {"emptied": [], "replaced": [7], "t": [0, 1, 2, 3, 4, 5]}
    assert sum(map(len, site.store["t"].scan([]))) == 6


def test_refusals(store):
    with failing(Code.TABLE_ALREADY_EXISTS):
        store.create("t", SCHEMA)
    assert store.create("t", SCHEMA, [numbers(9)], if_not_exists=True) == 0
    for change in (store.drop, store.truncate, lambda name: store.insert(name, [])):
        with failing(Code.UNKNOWN_TABLE):
            change("absent")
    store.drop("absent", if_exists=True)
    store.truncate("absent", if_exists=True)
    with failing(Code.TYPE_MISMATCH):
        store.insert("t", [numbers(1), block_of(n=column_of("Int32", [1]))])
    store.close()
    with failing(Code.ABORTED):
        store.insert("t", [numbers(1)])
    assert (list(store), values(store["t"])) == (["t"], [0, 1, 2])


def test_any_name_is_safe(site, tmp_path):
    names = ["", ".", "../../up", "/root", "a\0b", "T", "t", "x" * 5000, "\udcff", "manifest"]
    for number, name in enumerate(names):
        block = Block([name], numbers(number, number + 1).columns)
        site.store.create(name, schema_of(block), [block])
    store = site.reopen()
    assert list(store) == sorted(names)
    assert [next(store[name].scan([name]))[name][0] for name in names] == list(range(len(names)))
    assert list(tmp_path.iterdir()) == [site.directory]


def test_every_type_plain_replicated_and_constant(site, no_fsync):
    blocks = {}
    for name, samples in SAMPLES.items():
        column = column_of(name, samples)
        taken = block_of(c=column).take([*range(len(column))] * 50)
        constant = ConstantColumn(column.slice(0, 1), len(taken))
        blocks[name] = block_of(a=taken["c"], b=taken["c"].expanded(), c=constant)
        site.store.create(name, schema_of(blocks[name]), [blocks[name]] * 2)
    store = site.reopen()
    for name, block in blocks.items():
        (read,) = store[name].scan(block.names)
        assert (read.types, comparable(read.rows())) == (block.types, comparable(block.rows() * 2))


def test_a_session_zone_is_not_part_of_the_table(site):
    site.store.create("t", {"at": parse_type("DateTime", "Asia/Tokyo")})
    assert site.store["t"].schema["at"].zone == site.reopen()["t"].schema["at"].zone == "UTC"


def test_a_join_stores_its_index_once_and_keeps_it_through_merges(site):
    random = np.random.default_rng(0)
    texts = {name: [random.bytes(50).hex() for _ in range(100)] for name in "abcdef"}
    joined = Block.from_data(texts).take(random.integers(0, 100, 50_000))
    site.store.create("j", schema_of(joined), [joined])
    (part,) = site.files("*.part")
    assert part.stat().st_size < 6 * 100 * 110 + 50_000
    for _ in range(7):
        site.store.insert("j", [joined])
    (read,) = site.reopen()["j"].scan(["f", "a"])
    assert read["f"].index is read["a"].index
    assert read["f"].to_list() == joined["f"].to_list() * 8


def test_blocks_are_evened(store):
    store.create("small", SCHEMA, (numbers(n, n + 1) for n in range(500)))
    assert [len(block) for block in store["small"].scan(["n"])] == [500]
    store.create("large", SCHEMA, [numbers(2 * MILLION + 5)])
    assert [len(block) for block in store["large"].scan(["n"])] == [MILLION, MILLION, 5]


def test_small_inserts_are_merged_in_order(site, store, no_fsync):
    for number in range(3, 2000):
        store.insert("t", [numbers(number, number + 1)])
    assert len(site.files("*.part")) < 25
    assert values(store["t"]) == values(site.reopen()["t"]) == list(range(2000))


@pytest.mark.parametrize("choices", [[1], [1, 1000], [1, 10, 100, 1000, 10_000]])
def test_merging_bounds_both_parts_and_rewriting(choices):
    random, parts, inserted, rewritten = Random(0), [], 0, 0
    for _ in range(1000):
        inserted += (rows := random.choice(choices))
        parts.append(records.PartEntry("", rows, rows, 0, 0))
        if run := sizes.worth_merging(parts):
            rewritten += (rows := sum(parts[at].rows for at in run))
            parts[run.start : run.stop] = [records.PartEntry("", rows, rows, 0, 0)]
        assert len(parts) < 50
    assert rewritten <= 5 * inserted


@pytest.mark.parametrize("change", ["truncate", "drop", "replace", "merge"])
def test_a_snapshot_keeps_its_files_until_it_goes(site, store, change):
    (part,) = site.files("*.part")
    snapshot = store["t"].snapshot()
    if change == "merge":
        for _ in range(7):
            store.insert("t", [numbers(3)])
    elif change == "replace":
        store.create("t", SCHEMA, [numbers(9)], or_replace=True)
    else:
        getattr(store, change)("t")
    assert values(snapshot) == [0, 1, 2]
    del snapshot
    assert not part.exists()
    assert site.cache.nbytes == 0
    assert site.folder("t").exists() == (change != "drop")


def test_concurrent_inserts_all_land_and_readers_see_whole_ones(site, store, no_fsync):
    store.truncate("t")

    def work(worker):
        for start in range(worker * 1000, worker * 1000 + 100, 2):
            store.insert("t", [numbers(start, start + 2)])
            seen = values(store["t"])
            assert start in seen
            assert seen[1::2] == [first + 1 for first in seen[::2]]

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    found = values(site.reopen()["t"])
    for worker in range(4):
        assert [n % 1000 for n in found if n // 1000 == worker] == list(range(100))


@pytest.mark.parametrize("is_made_again", [False, True])
def test_an_insert_that_a_drop_overtakes_fails(site, store, is_made_again):
    def blocks():
        yield from (numbers(MILLION), numbers(MILLION))
        store.drop("t")
        if is_made_again:
            store.create("t", SCHEMA)

    with failing(Code.UNKNOWN_TABLE, "dropped or replaced"):
        store.insert("t", blocks())
    gc.collect()
    assert site.files("*.part") == []
    assert [values(table) for table in store.values()] == [[]] * is_made_again


def test_of_two_creates_the_first_to_finish_wins(site):
    def blocks():
        yield numbers(5)
        site.store.create("t", SCHEMA, [numbers(1)])

    with failing(Code.TABLE_ALREADY_EXISTS):
        site.store.create("t", SCHEMA, blocks())
    assert (values(site.store["t"]), len(site.files("*.part"))) == ([0], 1)


def test_a_merge_does_not_undo_a_truncate(store, monkeypatch):
    concat = Block.concat

    def truncating(blocks):
        if len(blocks) > 1:
            store.truncate("t")
        return concat(blocks)

    monkeypatch.setattr(Block, "concat", truncating)
    for _ in range(7):
        store.insert("t", [numbers(3)])
    assert values(store["t"]) == []


def test_a_source_that_fails_leaves_nothing(site, store):
    def blocks():
        yield from (numbers(MILLION), numbers(MILLION))
        raise ConnectionResetError

    before = site.files()
    with pytest.raises(ConnectionResetError):
        store.insert("t", blocks())
    with pytest.raises(ConnectionResetError):
        store.create("new", SCHEMA, blocks())
    assert (site.files(), list(store)) == (before, ["t"])


@pytest.mark.parametrize("good_writes", range(3))
def test_a_full_disk_at_any_write_leaves_nothing(site, store, monkeypatch, good_writes):
    before, write = site.files(), disk.write
    for change in (
        lambda: store.insert("t", [numbers(5)]),
        lambda: store.create("new", SCHEMA, [numbers(5)]),
        lambda: store.create("t", SCHEMA, [numbers(5)], or_replace=True),
    ):
        steps = [refuse(errno.ENOSPC), *[write] * good_writes]
        monkeypatch.setattr(disk, "write", lambda *arguments, steps=steps: steps.pop()(*arguments))
        with failing(Code.NOT_ENOUGH_SPACE, "No space left"):
            change()
        assert (site.files(), list(store), values(store["t"])) == (before, ["t"], [0, 1, 2])


def test_everything_is_synced_in_order(site, store, monkeypatch):
    synced, folder = [], site.folder("t")

    def note(descriptor):
        paths = [site.directory, *site.files()]
        (path,) = (each for each in paths if os.path.samestat(each.stat(), os.fstat(descriptor)))
        synced.append(path.suffix or path)

    monkeypatch.setattr(os, "fsync", note)
    store.insert("t", [numbers(1)])
    assert synced == [".part", folder, ".new", folder]
    synced.clear()
    store.create("t", SCHEMA, or_replace=True)
    store.drop("t")
    assert synced == [".new", folder, site.directory, folder, site.directory]


def test_a_commit_that_cannot_be_synced_deletes_nothing(site, store, monkeypatch):
    monkeypatch.setattr(disk, "sync_folder", refuse(errno.EIO))
    with failing(Code.UNKNOWN_STATUS_OF_INSERT):
        store.truncate("t")
    gc.collect()
    assert len(site.files("*.part")) == 1


def test_a_damaged_part_fails_no_insert_and_later_parts_still_merge(site, store, caplog):
    site.files("*.part")[0].write_bytes(b"")
    assert [store.insert("t", [numbers(3)]) for _ in range(8)] == [3] * 8
    assert "were not merged" in caplog.text
    assert (len(site.files("*.part")), store["t"].estimated_rows) == (2, 27)


def test_a_cancelled_query_neither_writes_nor_reads(site, store):
    def cancelled():
        cancellation.current.set(token := cancellation.Cancellation())
        token.cancel()
        for work in (lambda: store.insert("t", [numbers(1)]), lambda: values(store["t"])):
            with failing(Code.QUERY_WAS_CANCELLED):
                work()

    Context().run(cancelled)
    assert values(store["t"]) == [0, 1, 2]


def test_only_what_is_read_is_cached_and_a_large_scan_evicts_nothing(site, store):
    large = Block.from_data({"n": np.arange(2 * MILLION), "b": np.ones(2 * MILLION, np.uint8)})
    store.create("large", schema_of(large), [large])
    store = site.reopen(capacity=10 << 20)
    (first,) = store["t"].scan(["n"])
    assert sum(map(len, store["large"].scan(["b"]))) == 2 * MILLION
    assert site.cache.nbytes == 2 * MILLION + 24
    total = sum(int(block["n"].data.sum()) for block in store["large"].scan(["n"]))
    assert total == large["n"].data.sum()
    assert site.cache.nbytes == 2 * MILLION + 24
    assert next(store["t"].scan(["n"]))["n"] is first["n"]


def test_bounds_skip_blocks(store):
    for rows in ([None, 10, 20], [None], [21, 30], [31]):
        block = block_of(n=column_of("Nullable(UInt64)", rows))
        store.create("b", schema_of(block), if_not_exists=True)
        store.insert("b", [block])
    kept = [block["n"].to_list() for block in store["b"].scan_within(["n"], {"n": Bounds(20, 21)})]
    assert kept == [[None, 10, 20], [None], [21, 30]]


@pytest.mark.parametrize("rows", [0, 1000, 3 * MILLION])
def test_statistics(site, rows):
    block = Block.from_data({"n": np.arange(rows), "few": np.arange(rows) % 10})
    site.store.create("t", schema_of(block), [block])
    statistics = site.store["t"].statistics(block.names)
    key, few = map(statistics.column, block.names)
    assert (statistics.rows, key.extremes) == (rows, (0, rows - 1) if rows else None)
    assert (key.distinct, few.distinct) == (pytest.approx(rows, rel=0.05), min(rows, 10))
    assert (key.sample.data % 10).tolist() == few.sample.to_list()


def test_any_damaged_byte_of_a_part_is_noticed_and_named(site, store):
    store.create("other", SCHEMA, [numbers(2)])
    (part,) = site.folder("t").glob("*.part")
    good = part.read_bytes()
    flipped = [good[:at] + bytes([good[at] ^ 0x81]) + good[at + 1 :] for at in range(len(good))]
    foreign = next(site.folder("other").glob("*.part")).read_bytes()
    for bad in [*flipped, good[:-1], good[:20], b"", foreign, None]:
        part.unlink() if bad is None else part.write_bytes(bad)
        with failing(Code.CORRUPTED_DATA, f"{part.name} of table 't'"):
            values(site.reopen()["t"])
    assert values(site.store["other"]) == [0, 1]
    site.store.truncate("t")
    assert values(site.store["t"]) == []


@pytest.mark.parametrize(
    ("content", "code", "cause"),
    [
        (b"junk", Code.CORRUPTED_DATA, "manifest is damaged"),
        (records.sealed(records.Record(2)), Code.UNKNOWN_FORMAT_VERSION, "format version 2"),
    ],
)
def test_an_unreadable_manifest_costs_only_its_table(site, store, content, code, cause):
    store.create("other", SCHEMA, [numbers(2)])
    (site.folder("t") / "manifest").write_bytes(content)
    before = site.files()
    store = site.reopen()
    for use in (lambda: store["t"].schema, lambda: store.insert("t", [numbers(1)])):
        with failing(code, cause):
            use()
    assert (site.files(), values(store["other"])) == (before, [0, 1])
    store.drop("t")
    assert not site.folder("t").exists()


def test_leftovers_are_swept_and_other_files_are_not(site, store):
    (site.folder("t") / "notes.txt").touch()
    (site.directory / "mine").mkdir()
    before = site.files()
    shutil.copytree(
        site.folder("t"), site.folder("gone"), ignore=lambda *_: ["manifest", "notes.txt"]
    )
    (site.folder("t") / "manifest.new").touch()
    (site.folder("t") / f"{'0' * 32}.part").touch()
    assert values(site.reopen()["t"]) == [0, 1, 2]
    assert site.files() == before


def test_folders_that_are_refused(site, tmp_path):
    def refused(directory, cause):
        before = sorted(tmp_path.rglob("*"))
        with pytest.raises(Error, match=cause):
            Store(directory, site.cache)
        assert sorted(tmp_path.rglob("*")) == before

    refused(site.directory, "another server is using it")
    refused(tmp_path, "not empty and is not a store")
    site.store.close()
    marker = site.directory / "column-server-store"
    refused(marker, "Not a directory")
    marker.write_bytes(records.sealed(records.Record(7)))
    refused(site.directory, "format version 7")
    marker.write_bytes(b"")
    refused(site.directory, "column-server-store is damaged")


def test_a_table_that_was_looked_up_before_it_was_replaced_can_be_read(store):
    table = store["t"]
    store.create("t", SCHEMA, [numbers(1)], or_replace=True)
    assert (values(table.snapshot()), values(store["t"])) == ([0, 1, 2], [0])
