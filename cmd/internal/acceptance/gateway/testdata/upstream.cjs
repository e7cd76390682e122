// The tools that the conformance suite asks a server to have.
const { Server } = require("@modelcontextprotocol/sdk/server/index.js");
const { StdioServerTransport } = require("@modelcontextprotocol/sdk/server/stdio.js");
const { CallToolRequestSchema, ListToolsRequestSchema } = require("@modelcontextprotocol/sdk/types.js");

const server = new Server({ name: "upstream", version: "1" }, { capabilities: { tools: {} } });
const text = (words) => ({ type: "text", text: words });
const image = { type: "image", data: "AAAA", mimeType: "image/png" };
const resource = { type: "resource", resource: { uri: "test://note", mimeType: "text/plain", text: "A note." } };

const tools = {
  test_simple_text: () => ({ content: [text("Some text.")] }),
  test_image_content: () => ({ content: [image] }),
  test_audio_content: () => ({ content: [{ type: "audio", data: "AAAA", mimeType: "audio/wav" }] }),
  test_embedded_resource: () => ({ content: [resource] }),
  test_multiple_content_types: () => ({ content: [text("Three kinds."), image, resource] }),
  test_error_handling: () => ({ content: [text("It failed.")], isError: true }),
  test_tool_with_progress: async ({ _meta }, { sendNotification }) => {
    for (const progress of [0, 50, 100]) {
      await sendNotification({ method: "notifications/progress", params: { progressToken: _meta.progressToken, progress, total: 100 } });
    }
    return { content: [text("Done.")] };
  },
  test_elicitation: async ({ arguments: { message } }) => {
    const requestedSchema = { type: "object", properties: { username: { type: "string" }, email: { type: "string" } } };
    return { content: [text(JSON.stringify(await server.elicitInput({ message, requestedSchema })))] };
  },
  json_schema_2020_12_tool: () => ({ content: [] }),
};

const schemas = {
  json_schema_2020_12_tool: {
    $schema: "https://json-schema.org/draft/2020-12/schema",
    type: "object",
    $defs: { address: { type: "object", properties: { city: { type: "string" } } } },
    properties: { address: { $ref: "#/$defs/address" } },
    additionalProperties: false,
  },
};

server.setRequestHandler(ListToolsRequestSchema, () => ({
  tools: Object.keys(tools).map((name) => ({ name, description: name, inputSchema: schemas[name] ?? { type: "object" } })),
}));
server.setRequestHandler(CallToolRequestSchema, ({ params }, extra) => tools[params.name](params, extra));
server.connect(new StdioServerTransport());
