// Lists and calls with the official SDK: over stdio, or over HTTP if it is given a URL and a token.
const { Client } = require("@modelcontextprotocol/sdk/client/index.js");
const { StdioClientTransport } = require("@modelcontextprotocol/sdk/client/stdio.js");
const { StreamableHTTPClientTransport } = require("@modelcontextprotocol/sdk/client/streamableHttp.js");

async function main([url, token]) {
  const client = new Client({ name: "sdk", version: "1" });
  await client.connect(url
    ? new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers: { Authorization: `Bearer ${token}` } } })
    : new StdioClientTransport({ command: "graph", args: ["mcp", "serve", "--dir", "."], env: process.env }));
  console.log((await client.listTools()).tools.map((tool) => tool.name).join(" "));
  for (const [name, input] of [["up__echo", { id: "a" }], ["user__typed", {}], ["user__typed", { n: "not a number" }]]) {
    const result = await client.callTool({ name, arguments: input });
    console.log(name, result.isError ? "failed" : JSON.stringify(result.structuredContent));
  }
  await client.close();
}

main(process.argv.slice(2));
