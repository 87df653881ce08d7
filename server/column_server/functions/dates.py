"""The parts of a date."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from column_codec.columns import Column
from column_codec.types.dates import DATE
from column_codec.types.numbers import UINT8, UINT16
from column_server.functions.clock import calendar_days
from column_server.functions.registry import Overload, Request, register
from column_server.functions.type_rules import Temporal

_PARTS = {
    "toYear": (UINT16, pc.year),
    "toMonth": (UINT8, pc.month),
    "toDayOfMonth": (UINT8, pc.day),
}


@register("toYear", 1, 2, any_case="year")
@register("toMonth", 1, 2, any_case="month")
@register("toDayOfMonth", 1, 2, any_case="day dayOfMonth day_of_month")
def _part(request: Request) -> Overload:
    if not isinstance(request.types[0], Temporal):
        raise request.illegal()
    if len(request.types) > 1:
        raise request.unsupported()
    result, extract = _PARTS[request.name]

    def kernel(columns: Sequence[Column]) -> Column:
        days = calendar_days(columns[0]).astype(np.int32)
        return result.from_arrow(extract(pa.array(days, pa.date32())))

    return Overload(result, kernel, can_fail=request.types[0] != DATE)
