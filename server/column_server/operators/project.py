"""Project: new columns from expressions."""

from column_codec import Block
from column_server.functions import evaluate
from column_server.plan import Project


def project_block(node: Project, block: Block) -> Block:
    columns = evaluate(list(node.outputs.values()), block)
    return Block([field.id for field in node.outputs], columns, len(block))
