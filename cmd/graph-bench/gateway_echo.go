package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"
)

const (
	echoCommand  = "echo-server"
	echoProtocol = "2025-06-18"
	echoInfo     = `{"protocolVersion":"` + echoProtocol + `","capabilities":{"tools":{}},"serverInfo":{"name":"echo","version":"1"}}`
	echoTools    = `{"tools":[{"name":"echo","description":"Returns its arguments.","annotations":{"readOnlyHint":true},` +
		`"inputSchema":{"type":"object","required":["message"],"properties":{"message":{"type":"string"}}}}]}`
)

// echoServer is the upstream of both gateways. It does as little as a server can, so that they are what is timed.
func echoServer() *cobra.Command {
	return &cobra.Command{Use: echoCommand, Hidden: true, RunE: func(command *cobra.Command, _ []string) error {
		return serveEcho(command.InOrStdin(), command.OutOrStdout())
	}}
}

func serveEcho(in io.Reader, out io.Writer) error {
	r, w := bufio.NewReaderSize(in, 1<<20), bufio.NewWriterSize(out, 1<<20)
	for {
		line, err := r.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return w.Flush()
		} else if err != nil {
			return err
		}
		var request struct {
			ID     json.RawMessage
			Method string
			Params struct{ Arguments json.RawMessage }
		}
		if json.Unmarshal(line, &request) == nil && request.ID != nil {
			fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,%s}`+"\n", request.ID, echoReply(request.Method, request.Params.Arguments))
		}
		if r.Buffered() == 0 {
			if err := w.Flush(); err != nil {
				return err
			}
		}
	}
}

func echoReply(method string, arguments json.RawMessage) string {
	switch method {
	case "initialize":
		return `"result":` + echoInfo
	case "ping":
		return `"result":{}`
	case "tools/list":
		return `"result":` + echoTools
	case "tools/call":
		text, _ := json.Marshal(string(arguments)) // a string always encodes
		return `"result":{"content":[{"type":"text","text":` + string(text) + `}]}`
	default:
		return `"error":{"code":-32601,"message":"method not found"}`
	}
}
