"""get_content over stdio, on the official Python SDK, for mcpo to stand in front of."""

from item import get_content
from mcp.server.fastmcp import FastMCP

server = FastMCP("peer", log_level="WARNING")
server.add_tool(get_content)
server.run()
