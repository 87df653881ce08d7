"""Statements and their clauses."""

from sqlglot import exp
from sqlglot.errors import ParseError
from sqlglot.tokenizer_core import Token
from sqlglot.tokenizer_core import TokenType as T

from column_server.errors import Code, QueryError, unsupported
from column_server.plan import JoinKind
from column_server.sql import syntax
from column_server.sql.limits import too_deep
from column_server.sql.parsing.expressions import convert, function_name
from column_server.sql.parsing.remote import convert_remote, view_text
from column_server.sql.parsing.strict import allow_only, identifier, refusal, syntax_error
from column_server.sql.parsing.tokens import CALL_MARK, DIALECT, disguise, stand_in, tokenize

_QUERY_OPENERS = {T.SELECT, T.WITH, T.FROM, T.L_PAREN}
_OTHER_STATEMENTS = {
    *("ALTER", "ATTACH", "BACKUP", "BEGIN", "CHECK", "COMMIT", "CREATE", "DELETE", "DETACH"),
    *("DROP", "EXCHANGE", "EXISTS", "EXPLAIN", "GRANT", "INSERT", "KILL", "OPTIMIZE", "RENAME"),
    *("RESTORE", "REVOKE", "ROLLBACK", "SET", "SYSTEM", "TRUNCATE", "UPDATE", "USE"),
}
_JOIN_KINDS = {
    frozenset(): JoinKind.INNER,
    frozenset({"INNER"}): JoinKind.INNER,
    frozenset({"LEFT"}): JoinKind.LEFT,
    frozenset({"LEFT", "OUTER"}): JoinKind.LEFT,
}


def parse(text: str) -> syntax.Statement:
    tokens = tokenize(text)
    while tokens and tokens[-1].token_type is T.SEMICOLON:
        tokens.pop()
    if not tokens:
        raise syntax_error("the query is empty")
    if any(token.token_type is T.SEMICOLON for token in tokens):
        raise syntax_error("only one statement is allowed")
    first = tokens[0]
    if first.token_type in _QUERY_OPENERS:
        return _query(_tree(tokens, text))
    if first.token_type in (T.DESC, T.DESCRIBE):
        return _describe(tokens, text)
    if first.token_type is T.SHOW:
        return _show(tokenize(text[first.end + 1 :].rstrip("; \t\r\n")))
    if first.text.upper() in _OTHER_STATEMENTS:
        raise unsupported(first.text.upper())
    raise syntax_error(f"no statement begins with {first.text[:40]!r}")


def _tree(tokens: list[Token], text: str) -> exp.Expr:
    try:
        (tree,) = DIALECT.parser().parse(disguise(tokens, text), text)
    except ParseError as error:
        if isinstance(error.__cause__, RecursionError):
            raise too_deep() from None
        place = error.errors[0]
        near = place["highlight"][:40]
        raise syntax_error(f"line {place['line']}, column {place['col']}, near {near!r}") from None
    assert tree is not None
    return tree


def _describe(tokens: list[Token], text: str) -> syntax.Describe:
    first, *rest = tokens
    if len(rest) > 1 and rest[0].token_type is T.TABLE:
        del rest[0]
    if rest and rest[0].token_type is T.SELECT:
        return syntax.Describe(_query(_tree(rest, text)))
    opening = [stand_in(first, kind) for kind in (T.SELECT, T.STAR, T.FROM)]
    tree = _tree(opening + rest, text)
    allow_only(tree, "expressions", "from_", "settings")
    return syntax.Describe(_query(tree))


def _show(tokens: list[Token]) -> syntax.ShowTables:
    match [token.text.upper() for token in tokens]:
        case ["TABLES"]:
            return syntax.ShowTables(None)
        case ["TABLES", "FROM" | "IN", _]:
            return syntax.ShowTables(tokens[2].text)
        case words:
            raise unsupported(" ".join(["SHOW", *words[:2]]))


def _query(node: exp.Expr) -> syntax.Select:
    if isinstance(node, exp.Subquery):
        allow_only(node, "this")
        return _query(node.this)
    if isinstance(node, exp.Table):
        raise unsupported("A table or a join in parentheses")
    if not isinstance(node, exp.Select):
        raise refusal(node)
    allow_only(
        node, "expressions", "from_", "joins", "where", "having", "limit", "offset", "settings"
    )
    source, joins = node.args.get("from_"), node.args.get("joins") or ()
    if not node.expressions:
        raise syntax_error("SELECT needs at least one expression")
    if joins and not source:
        raise syntax_error("JOIN needs FROM")
    return syntax.Select(
        items=tuple(map(_item, node.expressions)),
        source=_source(source.this) if source else None,
        joins=tuple(map(_join, joins)),
        where=_clause(node.args.get("where"), "this"),
        having=_clause(node.args.get("having"), "this"),
        limit=_clause(node.args.get("limit"), "expression"),
        offset=_clause(node.args.get("offset"), "expression"),
        settings=dict(map(_setting, node.args.get("settings") or ())),
    )


def _item(node: exp.Expr) -> syntax.Node | syntax.Star:
    if isinstance(node, exp.Star):
        allow_only(node)
        return syntax.Star()
    if isinstance(node, exp.Column) and isinstance(node.this, exp.Star):
        allow_only(node.this)
        return syntax.Star(tuple(map(identifier, node.parts[:-1])))
    return convert(node)


def _clause(node: exp.Expr | None, content: str) -> syntax.Node | None:
    if node is None:
        return None
    if isinstance(node, exp.Fetch):
        raise refusal(node)
    allow_only(node, content)
    return convert(node.args[content])


def _setting(node: exp.Expr) -> tuple[str, str]:
    if isinstance(node, exp.Column):
        return identifier(node), "true"
    if isinstance(node, exp.EQ):
        match convert(node.expression):
            case syntax.Literal(str() | int() | float() as value):
                return identifier(node.this), str(value)
    raise syntax_error("a setting is written as name = literal")


def _source(node: exp.Expr) -> syntax.Source:
    if not isinstance(node, exp.Subquery | exp.Table):
        raise refusal(node)
    allow_only(node, "this", "db", "alias")
    if alias := node.args.get("alias"):
        allow_only(alias, "this")
    table = _query(node.this) if isinstance(node, exp.Subquery) else _table(node)
    return syntax.Source(table, identifier(alias.this) if alias else None)


def _table(node: exp.Table) -> syntax.TableName | syntax.Remote | syntax.Select:
    if not (isinstance(node.this, exp.Anonymous) and node.this.name.startswith(CALL_MARK)):
        database = node.args.get("db")
        return syntax.TableName(identifier(database) if database else None, identifier(node.this))
    if (text := view_text(node.this)) is not None:
        if not isinstance(query := parse(text), syntax.Select):
            raise syntax_error("view() takes a SELECT")
        return query
    if (name := function_name(node.this)) == "remote":
        return convert_remote(node.this.expressions)
    raise QueryError(
        Code.UNKNOWN_FUNCTION, f"Unknown table function {name!r}. There are remote() and view()"
    )


def _join(node: exp.Join) -> syntax.JoinClause:
    allow_only(node, "this", "side", "kind", "method", "on", "using")
    words = [word for word in (node.method, node.side, node.kind) if word not in ("", "ALL")]
    if frozenset(words) not in _JOIN_KINDS:
        raise unsupported(" ".join([*words, "JOIN"]))
    on, using = node.args.get("on"), node.args.get("using") or ()
    if not on and not using:
        raise syntax_error("JOIN needs ON or USING")
    return syntax.JoinClause(
        _JOIN_KINDS[frozenset(words)],
        _source(node.this),
        convert(on) if on else None,
        tuple(map(identifier, using)),
    )
