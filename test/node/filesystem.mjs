// Serves the directory in the first argument with the MCP filesystem server, and prints its URL.
// That server speaks only stdio, so a gateway stands before it, as it would in a cluster.
import "./loopback.mjs";
import { fileURLToPath } from "node:url";

const server = fileURLToPath(import.meta.resolve("@modelcontextprotocol/server-filesystem/dist/index.js"));
const command = [process.execPath, server, process.argv[2]].map((word) => JSON.stringify(word)).join(" ");
process.argv.splice(2, 1, "--stdio", command, "--outputTransport", "streamableHttp", "--stateful", "--logLevel", "none");

await import("supergateway/dist/index.js");
