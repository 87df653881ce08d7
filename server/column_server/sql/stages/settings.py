"""Settings that a coordinator passes on and counts on its shards to obey."""

from column_server.errors import unsupported

_OFF = "0", "false"
_ON = "1", "true"
_OBEYED_VALUES = {
    "aggregate_functions_null_for_empty": _OFF,
    "allow_experimental_parallel_reading_from_replicas": _OFF,
    "data_type_default_nullable": _OFF,
    "decimal_check_overflow": _ON,
    "empty_result_for_aggregation_by_constant_keys_on_empty_set": _ON,
    "empty_result_for_aggregation_by_empty_set": _OFF,
    "enable_extended_results_for_datetime_functions": _OFF,
    "enable_parallel_replicas": _OFF,
    "exact_rows_before_limit": _OFF,
    "force_aggregation_in_order": _OFF,
    "function_locate_has_mysql_compatible_argument_order": _ON,
    "join_any_take_last_row": _OFF,
    "least_greatest_legacy_null_behavior": _OFF,
}


def check_forwarded(name: str, value: str) -> None:
    if name in _OBEYED_VALUES and value.lower() not in _OBEYED_VALUES[name]:
        raise unsupported(f"On a shard, the setting {name} = {value[:20]}")
