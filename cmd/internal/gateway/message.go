package gateway

import (
	"errors"
	"fmt"
	"slices"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/mark3labs/mcp-go/mcp"

	"graph/shapes/jsonvalue"
)

// maxMessageBytes leaves room for the envelope around the largest input.
const maxMessageBytes = jsonvalue.MaxBytes + smallMessage

var (
	errTooLarge = fmt.Errorf("the message is %w", jsonvalue.ErrTooLarge)
	errBatch    = errors.New("graph takes no JSON-RPC batches; send each message by itself")
)

// isBatch is asked ahead of mcp-go, which would say that a batch is not JSON.
func isBatch(text jsontext.Value) bool { return text.Kind() == '[' && text.IsValid(jsonvalue.Lenient) }

// A message has those members of a client's message that concern a call.
type message struct {
	envelope
	// misfit points to a member of the params that has the wrong type. They are then left empty.
	misfit jsontext.Pointer
	Params struct {
		Name           string                    `json:"name"`
		Arguments      jsontext.Value            `json:"arguments"`
		RequestID      jsontext.Value            `json:"requestId"`
		RequestState   string                    `json:"requestState"`
		InputResponses map[string]jsontext.Value `json:"inputResponses"`
		Meta           meta                      `json:"_meta"`
	} `json:"params"`
}

type envelope struct {
	JSONRPC string         `json:"jsonrpc"`
	ID      jsontext.Value `json:"id"`
	Method  mcp.MCPMethod  `json:"method"`
	Result  jsontext.Value `json:"result"`
}

type meta struct {
	ProgressToken jsontext.Value `json:"progressToken"`
	Protocol      string         `json:"io.modelcontextprotocol/protocolVersion"`
	Client        struct {
		Name string `json:"name"`
	} `json:"io.modelcontextprotocol/clientInfo"`
	Capabilities *struct {
		Elicitation *mcp.ElicitationCapability `json:"elicitation"`
	} `json:"io.modelcontextprotocol/clientCapabilities"`
}

// parse returns an empty message for text that it can't read, which is then mcp-go's to answer.
func parse(text []byte) *message {
	m := new(message)
	err := jsonvalue.Unmarshal(text, m)
	if misfit, ok := errors.AsType[*jsonv2.SemanticError](err); ok {
		*m = message{misfit: misfit.JSONPointer}
		err = jsonvalue.Unmarshal(text, &m.envelope)
	}
	if err != nil || m.JSONRPC != mcp.JSONRPC_VERSION {
		*m = message{}
	}
	return m
}

func isStringOrNumber(value jsontext.Value) bool {
	return value.Kind() == '"' || value.Kind() == '0'
}

// isCall reports whether m is a call, in a revision that is spoken. mcp-go holds no tools, and would say of any that it is not found.
func (m *message) isCall() bool {
	version := m.Params.Meta.Protocol
	return m.Method == mcp.MethodToolsCall && isStringOrNumber(m.ID) &&
		(version == "" || mcp.IsValidProtocolVersion(version)) && (!m.isStateless() || m.Params.Meta.Capabilities != nil)
}

func (m *message) isStateless() bool { return mcp.IsModernProtocol(m.Params.Meta.Protocol) }

func (m *message) isCancellation() bool { return m.Method == mcp.MethodNotificationCancelled }

func (m *message) wantsProgress() bool { return isStringOrNumber(m.Params.Meta.ProgressToken) }

// A reply is the result of a request, or else its error.
type reply struct {
	result  jsontext.Value
	code    int
	message string
	// nonObject is set if result may have structured content that is not an object.
	nonObject bool
	// reserved is the room that is held until the reply is delivered.
	reserved int64
}

// to returns the response to the request with that id.
func (r reply) to(id jsontext.Value) []byte {
	if id == nil {
		id = jsontext.Value("null")
	}
	member, value := `,"result":`, r.result
	if value == nil {
		member, value = `,"error":`, jsonvalue.MustMarshal(struct {
			Code    int    `json:"code"`
			Message string `json:"message"`
		}{r.code, r.message})
	}
	return slices.Concat([]byte(`{"jsonrpc":"2.0","id":`), id, []byte(member), value, []byte("}"))
}

// request returns a request of the gateway's own or, without an id, a notification.
func request(id jsontext.Value, method mcp.MCPMethod, params any) []byte {
	return jsonvalue.MustMarshal(struct {
		JSONRPC string         `json:"jsonrpc"`
		ID      jsontext.Value `json:"id,omitzero"`
		Method  mcp.MCPMethod  `json:"method"`
		Params  any            `json:"params"`
	}{mcp.JSONRPC_VERSION, id, method, params})
}

// withMember adds a member to a compact object that lacks it.
func withMember(object jsontext.Value, name string, value jsontext.Value) jsontext.Value {
	start := `,"` + name + `":`
	if len(object) == len("{}") {
		start = start[1:]
	}
	return slices.Concat(object[:len(object)-1], []byte(start), value, []byte("}"))
}

// leadingID returns the id of a message that is cut short, if it came before the cut.
func leadingID(text []byte) jsontext.Value {
	dec := jsonvalue.NewDecoder(text)
	_, _ = dec.ReadToken()
	for dec.PeekKind() == '"' {
		name, _ := dec.ReadToken()
		isID := name.Kind() == '"' && name.String() == "id"
		if value, err := dec.ReadValue(); err != nil {
			break
		} else if isID && isStringOrNumber(value) {
			return value
		}
	}
	return nil
}
