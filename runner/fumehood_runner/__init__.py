"""Jobs, snapshots, sandboxes and checks. Packages here import nothing eagerly: the CLI must start fast."""

__version__ = "0.2.0"
