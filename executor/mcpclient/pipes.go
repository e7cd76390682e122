package mcpclient

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"strconv"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"

	"graph/shapes/jsonvalue"
)

// pipes is the mcp-go transport over a process's stdio, or the relay's socket. mcp-go's own
// reads lines of any length, decodes each several times, and rounds the numbers in errors and questions.
type pipes struct {
	in  io.Reader
	out *outbox
	// ended is told why nothing more can be read.
	ended func(error)

	closed    chan struct{}
	closeOnce sync.Once

	mu        sync.Mutex
	waiting   map[int64]chan *incoming
	notified  func(mcp.JSONRPCNotification)
	requested transport.RequestHandler
}

// incoming is any message of a server.
type incoming struct {
	ID     jsontext.Value `json:"id"`
	Method string         `json:"method"`
	Params jsontext.Value `json:"params"`
	Result jsontext.Value `json:"result"`
	Error  *struct {
		Code    int            `json:"code"`
		Message string         `json:"message"`
		Data    jsontext.Value `json:"data"`
	} `json:"error"`
}

func newPipes(in io.Reader, out *outbox, ended func(error)) *pipes {
	return &pipes{in: in, out: out, ended: ended, closed: make(chan struct{}), waiting: map[int64]chan *incoming{}}
}

func (p *pipes) GetSessionId() string { return "" } //nolint:revive // the name is mcp-go's

func (p *pipes) SetNotificationHandler(handler func(mcp.JSONRPCNotification)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.notified = handler
}

func (p *pipes) SetRequestHandler(handler transport.RequestHandler) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.requested = handler
}

// Start may be called again, to no effect.
func (p *pipes) Start(ctx context.Context) error {
	if in := p.in; in != nil {
		p.in = nil
		go p.read(ctx, in)
	}
	return nil
}

func (p *pipes) Close() error {
	p.closeOnce.Do(func() { close(p.closed) })
	return p.out.Close()
}

func (p *pipes) read(ctx context.Context, in io.Reader) {
	defer p.closeOnce.Do(func() { close(p.closed) })
	reader := bufio.NewReaderSize(in, readBuffer)
	for {
		line, err := readLine(reader)
		// A line that is no message, such as a banner, is passed over.
		if m := new(incoming); jsonvalue.Unmarshal(line, m) == nil {
			p.deliver(ctx, m, line)
		}
		if errors.Is(err, errTooLarge) {
			p.ended(err)
			return
		} else if err != nil {
			p.ended(errHungUp)
			return
		}
	}
}

// readLine returns bytes that last until the next read. A [bufio.Scanner] would search a long line again after each read.
func readLine(reader *bufio.Reader) ([]byte, error) {
	var long []byte
	for {
		part, err := reader.ReadSlice('\n')
		switch more := errors.Is(err, bufio.ErrBufferFull); {
		case !more && long == nil:
			return part, err
		case len(long)+len(part) > maxMessageBytes:
			return nil, errTooLarge
		case !more:
			return append(long, part...), err
		}
		long = append(long, part...)
	}
}

func (p *pipes) deliver(ctx context.Context, m *incoming, line []byte) {
	id, err := strconv.ParseInt(string(m.ID), 10, 64)
	p.mu.Lock()
	answer, notified, requested := p.waiting[id], p.notified, p.requested
	p.mu.Unlock()
	switch isNotice := m.ID == nil || m.ID.Kind() == 'n'; {
	case m.Method == "" && err == nil:
		select {
		case answer <- m:
		default: // nobody waits for it, or it is a second answer
		}
	case m.Method == "":
	case isNotice && notified != nil:
		var notice mcp.JSONRPCNotification
		if json.Unmarshal(line, &notice) == nil {
			notified(notice)
		}
	case !isNotice && requested != nil:
		go p.answer(ctx, m, requested)
	}
}

func (p *pipes) answer(ctx context.Context, m *incoming, handler transport.RequestHandler) {
	response, err := handler(ctx, transport.JSONRPCRequest{Method: m.Method, Params: m.Params})
	if err == nil {
		p.out.send(jsonvalue.MustMarshal(struct {
			JSONRPC string                   `json:"jsonrpc"`
			ID      jsontext.Value           `json:"id"`
			Result  jsontext.Value           `json:"result,omitzero"`
			Error   *mcp.JSONRPCErrorDetails `json:"error,omitzero"`
		}{mcp.JSONRPC_VERSION, m.ID, jsontext.Value(response.Result), response.Error}))
	}
}

func (p *pipes) SendNotification(_ context.Context, notice mcp.JSONRPCNotification) error {
	line, err := json.Marshal(notice)
	if err == nil {
		p.out.send(line)
	}
	return err
}

// SendRequest gives the data of an error as a [jsontext.Value].
func (p *pipes) SendRequest(ctx context.Context, request transport.JSONRPCRequest) (*transport.JSONRPCResponse, error) {
	id, _ := request.ID.Value().(int64)
	line, err := encodeRequest(id, request)
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return nil, err
	}
	answer := make(chan *incoming, 1)
	p.mu.Lock()
	p.waiting[id] = answer
	p.mu.Unlock()
	defer func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.waiting, id)
	}()
	p.out.send(line)
	select {
	case m := <-answer:
		return m.response(request.ID), nil
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-p.closed:
	}
	select {
	case m := <-answer: // a server's last words
		return m.response(request.ID), nil
	default:
		return nil, transport.ErrTransportClosed
	}
}

// encodeRequest doesn't look at params that are encoded already.
func encodeRequest(id int64, request transport.JSONRPCRequest) ([]byte, error) {
	params, encoded := request.Params.(json.RawMessage)
	if !encoded {
		return json.Marshal(request)
	}
	line := strconv.AppendInt(append(make([]byte, 0, len(params)+96), `{"jsonrpc":"2.0","id":`...), id, 10)
	line = append(append(append(line, `,"method":"`...), request.Method...), `","params":`...)
	return append(append(line, params...), '}'), nil
}

func (m *incoming) response(id mcp.RequestId) *transport.JSONRPCResponse {
	response := &transport.JSONRPCResponse{JSONRPC: mcp.JSONRPC_VERSION, ID: id, Result: json.RawMessage(m.Result)}
	if m.Error != nil {
		response.Error = &mcp.JSONRPCErrorDetails{Code: m.Error.Code, Message: m.Error.Message}
		if m.Error.Data != nil {
			response.Error.Data = m.Error.Data
		}
	}
	return response
}
