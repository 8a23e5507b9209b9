"""Names that the client and the controller share. This module imports nothing, so the CLI can afford it."""

OWN_CONFIG_NAMES = (".fumehood.yaml", ".fumehood.yml")
DSH_QUALITY_NAMES = (".dsh-quality.yaml", ".dsh-quality.yml")
# The first of these that a project has is its configuration.
CONFIG_NAMES = (*OWN_CONFIG_NAMES, *DSH_QUALITY_NAMES)
# Files that coding agents obey, in lower case.
AGENT_FILES = ("claude.md", "claude.local.md", "agents.md", "gemini.md", ".mcp.json", ".cursorrules")
_AGENT_FOLDERS = {".claude", ".codex", ".cursor", ".gemini"}
# Every test's result is in this artifact.
CASES_ARTIFACT = "fumehood/tests.json"
# On every reply.
VERSION_HEADER = "fumehood-version"
# Sent by a client that acts for an agent, so that a token with a person's rights is refused.
AGENT_HEADER = "fumehood-agent"
# In the home folder: the token for agents on the controller's own machine.
AGENT_TOKEN_FILE = "agent-token"
# If set, every client in the process has an agent's rights.
AGENT_VARIABLE = "FUMEHOOD_AGENT"


def steers_agents(path: str) -> bool:
    *folders, name = path.lower().split("/")
    return name in AGENT_FILES or not _AGENT_FOLDERS.isdisjoint(folders)
