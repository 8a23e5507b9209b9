"""Claude Code in a sandbox, with the model route as its only way out."""
