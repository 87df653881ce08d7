"""Moves each conjunct of a filter as near to the scans as it can go.

    Filter a.k < 5 AND b.x = 1          Join a.k = b.k
      Join a.k = b.k              ->      Filter a.k < 5
        Scan a                              Scan a
        Scan b                            Filter b.k < 5 AND b.x = 1
                                            Scan b

A conjunct that can fail stays where it is: lower down it would meet rows that a join or another
filter removes.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

from column_codec.types.numbers import Float
from column_server import functions
from column_server.expressions import Call, Constant, Expression, Field, fields_of, substitute, walk
from column_server.optimizer.predicates import can_fail, conjuncts, filtered
from column_server.optimizer.tree import map_inputs
from column_server.plan import Filter, Join, Plan, Project, Side
from column_server.settings import Settings

_COMPARISONS = {"equals", "notEquals", "less", "lessOrEquals", "greater", "greaterOrEquals", "in"}
# Inlining a projection repeats its work, and can double a predicate's size at each subquery.
_MAX_INLINED_SIZE = 64


def push_down_filters(plan: Plan, settings: Settings) -> Plan:
    return _push(plan, [], settings)


def _push(plan: Plan, predicates: list[Expression], settings: Settings) -> Plan:
    """`plan` filtered by `predicates`, none of which can fail."""
    match plan:
        case Filter():
            own = list(conjuncts(plan.predicate))
            safe = [predicate for predicate in own if not can_fail(predicate)]
            below = _push(plan.input, safe + predicates, settings)
            return filtered(below, filter(can_fail, own), settings)
        case Project():
            return _through_project(plan, predicates, settings)
        case Join():
            return _through_join(plan, predicates, settings)
    # A scan is the end of the way, and below a limit a filter would change which rows count.
    plan = map_inputs(plan, lambda child: _push(child, [], settings))
    return filtered(plan, predicates, settings)


def _through_project(project: Project, predicates: list[Expression], settings: Settings) -> Plan:
    above, below = [], []
    for predicate in predicates:
        inlined = substitute(predicate, project.outputs)
        only_renames = not any(isinstance(project.outputs[f], Call) for f in fields_of(predicate))
        if only_renames or (_is_small(inlined) and not can_fail(inlined)):
            below.append(inlined)
        else:
            above.append(predicate)
    return filtered(replace(project, input=_push(project.input, below, settings)), above, settings)


def _is_small(expression: Expression) -> bool:
    return next(islice(walk(expression), _MAX_INLINED_SIZE, None), None) is None


def _through_join(join: Join, predicates: list[Expression], settings: Settings) -> Plan:
    """A side that is padded takes no filter: its rows would come back as defaults."""
    left_fields, right_fields = set(join.left.fields), set(join.right.fields)
    kept = join.kind.value
    above: list[Expression] = []
    left: list[Expression] = []
    right: list[Expression] = []
    for predicate in predicates:
        fields = fields_of(predicate)
        if fields <= left_fields and Side.RIGHT not in kept:
            left.append(predicate)
            right.extend(_implied(predicate, join.keys, settings))
        elif fields <= right_fields and Side.LEFT not in kept:
            right.append(predicate)
            left.extend(_implied(predicate, [(b, a) for a, b in join.keys], settings))
        else:
            above.append(predicate)
    join = replace(
        join, left=_push(join.left, left, settings), right=_push(join.right, right, settings)
    )
    return filtered(join, above, settings)


def _implied(
    predicate: Expression, keys: Iterable[Sequence[Expression]], settings: Settings
) -> Iterator[Expression]:
    """What a predicate on one side's key says of the rows that can match it on the other."""
    for key, other in keys:
        # Floats that match may still differ, as 0 and -0 do.
        if can_fail(other) or isinstance(functions.without_wrappers(key.type), Float):
            continue
        if isinstance(key, Field) and key.type == other.type and fields_of(predicate) == {key}:
            yield substitute(predicate, {key: other})
        elif isinstance(predicate, Call) and _compares_with_constants(predicate, key):
            # The keys differ in Nullable or LowCardinality, so the call is resolved anew.
            arguments = [other if argument == key else argument for argument in predicate.arguments]
            yield functions.call(predicate.function, arguments, settings)


def _compares_with_constants(call: Call, key: Expression) -> bool:
    variables = [argument for argument in call.arguments if not isinstance(argument, Constant)]
    return call.function in _COMPARISONS and variables == [key]
