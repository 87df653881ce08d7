"""Tells the kinds of statement apart."""

from collections.abc import Mapping
from itertools import takewhile

from sqlglot.tokenizer_core import Token
from sqlglot.tokenizer_core import TokenType as T

from column_server.errors import unsupported
from column_server.sql import syntax
from column_server.sql.parsing.parameters import substitute
from column_server.sql.parsing.queries import convert_query, parse_tree
from column_server.sql.parsing.strict import allow_only, syntax_error
from column_server.sql.parsing.tokens import QUERY_OPENERS, stand_in, tokenize

_OTHER_STATEMENTS = {
    *("ALTER", "ATTACH", "BACKUP", "BEGIN", "CHECK", "COMMIT", "CREATE", "DELETE", "DETACH"),
    *("DROP", "EXCHANGE", "EXISTS", "GRANT", "INSERT", "KILL", "OPTIMIZE", "RENAME"),
    *("RESTORE", "REVOKE", "ROLLBACK", "SET", "SYSTEM", "TRUNCATE", "UPDATE", "USE"),
}


def parse(text: str, parameters: Mapping[str, str]) -> syntax.Statement:
    text = substitute(text, parameters)
    tokens = tokenize(text)
    while tokens and tokens[-1].token_type is T.SEMICOLON:
        tokens.pop()
    if not tokens:
        raise syntax_error("the query is empty")
    if any(token.token_type is T.SEMICOLON for token in tokens):
        raise syntax_error("only one statement is allowed")
    first = tokens[0]
    if first.token_type in QUERY_OPENERS:
        return convert_query(parse_tree(tokens, text))
    if first.token_type in (T.DESC, T.DESCRIBE):
        return _describe(tokens, text)
    if first.token_type is T.SHOW:
        return _show(tokenize(text[first.end + 1 :].rstrip("; \t\r\n")))
    if first.text.upper() == "EXPLAIN":
        return _explain(text[first.end + 1 :], parameters)
    if first.text.upper() in _OTHER_STATEMENTS:
        raise unsupported(first.text.upper())
    raise syntax_error(f"no statement begins with {first.text[:40]!r}")


def _describe(tokens: list[Token], text: str) -> syntax.Describe:
    first, *rest = tokens
    if len(rest) > 1 and rest[0].token_type is T.TABLE:
        del rest[0]
    if rest and rest[0].token_type in (T.SELECT, T.WITH):
        return syntax.Describe(convert_query(parse_tree(rest, text)))
    opening = [stand_in(first, kind) for kind in (T.SELECT, T.STAR, T.FROM)]
    tree = parse_tree(opening + rest, text)
    allow_only(tree, "expressions", "from_", "settings")
    return syntax.Describe(convert_query(tree))


def _show(tokens: list[Token]) -> syntax.ShowTables:
    match [token.text.upper() for token in tokens]:
        case ["TABLES"]:
            return syntax.ShowTables(None)
        case ["TABLES", "FROM" | "IN", _]:
            return syntax.ShowTables(tokens[2].text)
        case words:
            raise unsupported(" ".join(["SHOW", *words[:2]]))


def _explain(text: str, parameters: Mapping[str, str]) -> syntax.Explain:
    tokens = tokenize(text)
    opening = list(takewhile(lambda token: token.token_type not in QUERY_OPENERS, tokens))
    words = [token.text.upper() for token in opening]
    if words not in ([], ["PLAN"], ["ANALYZE"]):
        raise unsupported(" ".join(["EXPLAIN", *words[:2]])[:40])
    query = parse(text[opening[0].end + 1 :] if opening else text, parameters)
    assert isinstance(query, syntax.Query)
    return syntax.Explain(query, analyze=words == ["ANALYZE"])
