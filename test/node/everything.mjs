// Starts the MCP reference server on a free loopback port, and prints its URL.
import "./loopback.mjs";

await import("@modelcontextprotocol/server-everything/dist/transports/streamableHttp.js");
