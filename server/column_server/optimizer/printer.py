"""A plan as text: a node on each line, with its inputs indented below it."""

import textwrap
from collections.abc import Iterable

from column_server.expressions import Call, Constant, Expression, Field
from column_server.optimizer.tree import inputs
from column_server.plan import Filter, Join, Limit, Plan, Project, Scan


def format_plan(plan: Plan) -> str:
    below = (textwrap.indent(format_plan(child), "  ") for child in inputs(plan))
    return "\n".join([heading(plan), *below])


def heading(plan: Plan) -> str:
    match plan:
        case Scan():
            return f"Scan [{_list(plan.fields)}]"
        case Filter():
            return f"Filter {format_expression(plan.predicate)}"
        case Project():
            return f"Project [{', '.join(_output(*pair) for pair in plan.outputs.items())}]"
        case Limit():
            return f"Limit {'all' if plan.count is None else plan.count} offset {plan.offset}"
        case Join():
            keys = ", ".join(
                f"{format_expression(left)} = {format_expression(right)}"
                for left, right in plan.keys
            )
            return (
                f"Join {plan.kind.name} on {keys} build {plan.build.value} [{_list(plan.fields)}]"
            )


def _output(field: Field, value: Expression) -> str:
    return field.id if value == field else f"{format_expression(value)} as {field.id}"


def _list(expressions: Iterable[Expression]) -> str:
    return ", ".join(map(format_expression, expressions))


def format_expression(expression: Expression) -> str:
    match expression:
        case Field():
            return expression.id
        case Constant():
            return expression.text
        case Call():
            return f"{expression.function}({_list(expression.arguments)})"
