"""The loader for all YAML that Fumehood did not write."""

import math
from typing import Any

import yaml

REPEATS_TOO_MUCH = "it nests or repeats too much"
_MAX_REPEATED_BYTES = 32 << 20
_BYTES_PER_NODE = 32


class Loader(yaml.SafeLoader):
    """Aliases and merge keys repeat what they name, so a few lines of them could fill any memory."""

    def __init__(self, content: bytes | str) -> None:
        super().__init__(content)
        self._written = 0
        self._repeated = 0.0
        self._sizes: dict[str, float] = {}

    def compose_node(self, parent: yaml.Node | None, index: Any) -> yaml.Node:
        event, before = self.peek_event(), self._written + self._repeated  # type: ignore[no-untyped-call]
        node = super().compose_node(parent, index)
        if isinstance(event, yaml.AliasEvent):
            # A node has no size yet while it is open, and one that holds itself never ends.
            self._repeated += self._sizes.get(f"{event.anchor}", math.inf)
            if self._repeated > _MAX_REPEATED_BYTES:
                raise yaml.MarkedYAMLError(problem=REPEATS_TOO_MUCH, problem_mark=event.start_mark)  # type: ignore[arg-type]
        else:
            self._written += _BYTES_PER_NODE + len(getattr(event, "value", ""))
            if event.anchor:
                self._sizes[event.anchor] = self._written + self._repeated - before
        return node

    def construct_scalar(self, node: yaml.ScalarNode | yaml.MappingNode) -> str:
        """JSON escapes an emoji as a pair of surrogates, and PyYAML leaves the two apart."""
        return super().construct_scalar(node).encode("utf-16", "surrogatepass").decode("utf-16", "replace")

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        # JSON has neither, and has them as text.
        if isinstance(node, yaml.ScalarNode) and node.tag.endswith((":timestamp", ":binary")):
            return node.value
        try:
            return super().construct_object(node, deep)
        except (LookupError, AttributeError, TypeError):
            raise yaml.MarkedYAMLError(problem="a value does not fit its tag", problem_mark=node.start_mark) from None
