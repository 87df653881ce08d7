"""ClickHouse's settings that we lack, and that would change an answer if we ignored them."""

from column_server.errors import unsupported

_OFF = "0", "false"
_ON = "1", "true"
_AS_WE_BEHAVE = {
    "additional_result_filter": ("",),
    "additional_table_filters": ("{}",),
    "aggregate_functions_null_for_empty": _OFF,
    "allow_experimental_parallel_reading_from_replicas": _OFF,
    "any_join_distinct_right_table_keys": _OFF,
    "bool_false_representation": ("false",),
    "bool_true_representation": ("true",),
    "cast_keep_nullable": _OFF,
    "data_type_default_nullable": _OFF,
    "decimal_check_overflow": _ON,
    "empty_result_for_aggregation_by_constant_keys_on_empty_set": _ON,
    "empty_result_for_aggregation_by_empty_set": _OFF,
    "enable_extended_results_for_datetime_functions": _OFF,
    "enable_parallel_replicas": _OFF,
    "exact_rows_before_limit": _OFF,
    "extremes": _OFF,
    "force_aggregation_in_order": _OFF,
    "function_locate_has_mysql_compatible_argument_order": _ON,
    "join_any_take_last_row": _OFF,
    "join_default_strictness": ("all",),
    "least_greatest_legacy_null_behavior": _OFF,
    "limit": _OFF,
    "offset": _OFF,
    "prefer_column_name_to_alias": _OFF,
    "transform_null_in": _OFF,
}


def require_harmless(name: str, value: str) -> None:
    if name in _AS_WE_BEHAVE and value.lower() not in _AS_WE_BEHAVE[name]:
        raise unsupported(f"The setting {name} = {value[:20]!a}")
