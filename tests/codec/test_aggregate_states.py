"""Aggregate states, against what `finalizeAggregation` makes of them."""

import pytest

from column_codec import ConversionError, DecodeError, Limits
from column_codec.types import parse_type
from fixtures import recorder
from harness.blocks import block_of, column_of, decode, encode

NUMBERS = [
    *("UInt8", "Int16", "UInt64", "Int64", "Int128", "UInt128", "Int256", "UInt256", "Bool"),
    *("BFloat16", "Float32", "Float64", "Decimal(9, 2)", "Decimal(18, 7)", "Decimal(30, 25)"),
    *("Decimal(70, 40)", "Nullable(Int32)", "Nullable(Decimal(9, 2))"),
]
TIMES = ["Date", "Date32", "DateTime", "DateTime64(3, 'Asia/Tokyo')", "DateTime64(9)", "Time"]
TIMES += ["Time64(6)", "Nullable(Date)", "IntervalDay"]
OTHERS = ["String", "Nullable(String)", "FixedString(3)", "UUID", "IPv4", "IPv6"]
ENUM = "Enum8('a' = -3, 'b' = 5)"
STATES = [
    *((("count", "sum", "min", "max", "avg"), name) for name in NUMBERS),
    *((("min", "max", "avg"), name) for name in TIMES),
    *((("min", "max"), name) for name in OTHERS),
    (("sum", "min"), ENUM),
    (("sum",), "IntervalDay"),
]


def file_of(type_name, rows, body):
    return b"\1" + recorder.varuint(rows) + recorder.text("c") + recorder.text(type_name) + body


@pytest.mark.parametrize(("functions", "argument"), STATES, ids=[name for _, name in STATES])
def test_random_states(clickhouse, functions, argument):
    """Groups of 0 to 4 values."""
    drawn = "Int16" if argument.startswith("Interval") else argument
    structure = f"a Array({drawn})".replace("'", r"\'")
    groups = f"""SELECT CAST(a AS Array({argument})) AS g
        FROM (SELECT a FROM generateRandom('{structure}', 1, 200, 4) LIMIT 200)"""
    states = [f"arrayReduce('{function}State', g)" for function in functions]
    results = [f"finalizeAggregation({state})" for state in states]
    data, expected = (
        clickhouse.http(f"SELECT {', '.join(columns)} FROM ({groups}) FORMAT Native")
        for columns in (states, results)
    )
    (block,), (finalized,) = decode(data, 0, step=97), decode(expected, 0)
    assert encode([block], 0) == data
    assert [column.type.result.name for column in block.columns] == finalized.types
    assert repr(block.rows()) == repr(finalized.rows())
    ours, theirs = (each.to_arrow(flat=True, binary=True).columns for each in (block, finalized))
    assert [repr(c.to_pylist()) for c in ours] == [repr(c.to_pylist()) for c in theirs]


def test_clickhouse_merges_the_states_that_we_build(clickhouse):
    columns = {
        "count": column_of("AggregateFunction(count)", [300, 0, 2**40]),
        "sum": column_of("AggregateFunction(sum, Nullable(Int8))", [1000, None, -1]),
        "min": column_of("AggregateFunction(min, Nullable(String))", ["b", None, "a\0"]),
        "max": column_of("AggregateFunction(max, Int8)", [-3, -2, -128]),
    }
    structure = ", ".join(f"{name} {column.type}" for name, column in columns.items())
    clickhouse.http(f"CREATE TABLE built_states ({structure}) ENGINE = Memory")
    recorder.insert(clickhouse, "built_states", [encode([block_of(**columns)], 54492)], 54492)
    merges = ", ".join(f"{name}Merge({name})" for name in columns)
    answer = clickhouse.http(f"SELECT {merges} FROM built_states FORMAT TSVRaw")
    assert answer == b"%d\t999\ta\0\t-2\n" % (2**40 + 300)


@pytest.mark.parametrize(
    "name",
    [
        "AggregateFunction(1, sum, UInt8)",
        "AggregateFunction(0, count)",
        "AggregateFunction(max, LowCardinality(String))",
        "AggregateFunction(avg, Decimal(5, 2))",
        "AggregateFunction(min, Nullable(UInt8))",
    ],
)
def test_the_name_and_the_state_of_no_rows_are_clickhouses(clickhouse, name):
    expected = clickhouse.http(f"SELECT defaultValueOfTypeName('{name}') AS c FORMAT Native")
    assert encode([block_of(c=parse_type(name).default())], 0) == expected


def test_a_state_longer_than_the_window():
    values = ["a", "x" * 200_000, "b"]
    data = encode([block_of(c=column_of("AggregateFunction(max, String)", values))], 0)
    assert decode(data, 0)[0]["c"].to_list() == values


def test_a_string_without_its_final_zero_is_whole():
    data = file_of("AggregateFunction(min, String)", 2, b"\2\0\0\0ab" + bytes(4))
    assert decode(data, 0)[0]["c"].to_list() == ["ab", ""]


def test_an_average_is_not_built_from_its_value():
    with pytest.raises(ConversionError, match="use avgState"):
        column_of("AggregateFunction(avg, UInt8)", [1.5])


@pytest.mark.parametrize(
    ("state", "named"),
    [
        ("uniqState(1)", "uniq"),
        ("quantilesState(0.5, 0.9)(1)", "quantiles"),
        ("sumMapState(map(1, 1))", "sumMap"),
        ("minState([1])", r"min over Array\(UInt8\)"),
    ],
)
def test_other_states_are_refused_by_name(clickhouse, state, named):
    hint = rf"states of {named}\w* are not supported; .*finalizeAggregation.*Merge\("
    with pytest.raises(DecodeError, match=hint):
        decode(clickhouse.http(f"SELECT {state} FORMAT Native"), 0)


@pytest.mark.parametrize("step", [None, 1])
@pytest.mark.parametrize(
    ("arguments", "rows", "body", "cause"),
    [
        ("count", 1, b"\xff" * 9 + b"\2", "longer than 64 bits"),
        ("min, String", 1, b"\xff\xff\xff\x7f", "max_block_bytes"),
        ("min, FixedString(100000)", 100, bytes(100), "max_block_bytes"),
        ("count", 1 << 27, b"\0", "max_block_bytes"),
        ("avg, UInt8", 1, bytes(8) + b"\x80", "truncated"),
        ("sum", 1, b"", "sum needs an argument"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_states(arguments, rows, body, cause, step):
    data = file_of(f"AggregateFunction({arguments})", rows, body)
    with pytest.raises(DecodeError, match=cause):
        decode(data, 0, step=step, limits=Limits(max_block_bytes=1 << 20))
