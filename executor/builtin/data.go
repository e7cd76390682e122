package builtin

// dataPack rearranges JSON and touches nothing else.
func dataPack() []tool {
	return []tool{
		{
			name: "reshape",
			description: "Return `shape` exactly as given. In a plan, templates in a step's input are filled in first, " +
				"so this picks, renames and combines fields of earlier results.",
			inputSchema: `{"type":"object","required":["shape"],"properties":{` +
				`"shape":{"description":"The JSON value to return"}}}`,
			readOnly:     true,
			callerShaped: true,
			run:          callerShape,
		},
		{
			name: "jq",
			description: "Filter, sort, group or compute over JSON with a jq query. Returns the query's one value, " +
				"an array if it gives several, or null if it gives none; wrap the query in [ ] to always get an array.",
			inputSchema: `{"type":"object","required":["data","query"],"additionalProperties":false,"properties":{` +
				`"data":{"description":"The JSON value that the query reads as ."},` +
				`"query":{"type":"string","minLength":1,"description":"A jq query, such as map(select(.open)) | length. It can't read files or the environment"}}}`,
			readOnly:     true,
			callerShaped: true,
			run:          runJQ,
		},
	}
}
