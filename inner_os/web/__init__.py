"""The HTTP API, its console, the MCP server and Clerk. They are used through the command line."""

__all__: list[str] = []
