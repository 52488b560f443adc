// Package adapter serves a debug.Session over the Debug Adapter Protocol.
//
// One goroutine reads requests. Another answers them, and between them runs the shader
// a few events at a time, so a client can pause it or change breakpoints as it runs.
package adapter

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/google/go-dap"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/cpu/debug"
	"github.com/lockstep/lockstep/internal/ir"
)

// Configuration is the arguments of a launch request.
type Configuration struct {
	Program     string   `json:"program"`
	Args        []string `json:"args"`
	Cwd         string   `json:"cwd"`
	StopOnEntry bool     `json:"stopOnEntry"`
	Workgroup   string   `json:"workgroup"` // to start at
}

// Launched is a dispatch to debug, with what a run of it under the checker gave.
type Launched struct {
	*debug.Target
	Findings []diag.Diagnostic
	Printed  []string
}

// Launcher prepares a dispatch, and calls use with it. What it writes to console is shown to the user.
type Launcher func(ctx context.Context, c Configuration, console io.Writer, use func(Launched) error) error

type server struct {
	ctx      context.Context
	requests chan dap.RequestMessage
	launcher Launcher
	out      io.Writer
	seq      int
	err      error // of writing
	over     bool  // the client has disconnected

	lineBase, columnBase int // what the client calls the first of each

	// The rest is set by a launch.
	*debug.Session
	launched    Launched
	config      Configuration
	statements  map[debug.Place][]ir.SiteID
	sources     []source
	breakpoints breakpoints

	goal    debug.Goal // nil unless the shader is running
	focus   uint32     // the thread that last stopped
	frames  []debug.Frame
	parents []parent
}

// Serve answers one client until it disconnects.
func Serve(ctx context.Context, in io.Reader, out io.Writer, launcher Launcher) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	s := &server{ctx: ctx, requests: make(chan dap.RequestMessage, 64), launcher: launcher, out: out, lineBase: 1, columnBase: 1}
	go func() { cancel(s.read(bufio.NewReader(in))) }()
	s.loop()
	if err := cmp.Or(s.err, context.Cause(ctx)); !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

// read passes on requests until the last, and returns why there are no more.
func (s *server) read(in *bufio.Reader) error {
	for {
		content, err := dap.ReadBaseMessage(in)
		if err != nil {
			return fmt.Errorf("cannot read a request: %w", err)
		}
		m, err := dap.DecodeProtocolMessage(content)
		if err != nil { // a request that is unknown or malformed still gets its answer
			bare := new(dap.Request)
			if m = bare; json.Unmarshal(content, bare) != nil {
				return fmt.Errorf("cannot read a request: %w", err)
			}
		}
		if r, ok := m.(*dap.InitializeRequest); ok { // the protocol's defaults are not Go's
			r.Arguments.LinesStartAt1, r.Arguments.ColumnsStartAt1 = true, true
			if err := json.Unmarshal(content, r); err != nil {
				return fmt.Errorf("cannot read a request: %w", err)
			}
		}
		if request, ok := m.(dap.RequestMessage); ok {
			select {
			case s.requests <- request:
			case <-s.ctx.Done():
				return nil
			}
		}
		if _, last := m.(*dap.DisconnectRequest); last {
			return io.EOF
		}
	}
}

func (s *server) loop() {
	const slice = 1000 // events
	for !s.over && s.err == nil {
		switch {
		case len(s.requests) > 0:
			s.handle(<-s.requests)
		case s.goal != nil && s.ctx.Err() == nil:
			if stop, ok := s.Forward(s.goal, slice); ok {
				s.stopped(stop)
			} else if !s.Standing() {
				s.finished()
			}
		default:
			select {
			case request := <-s.requests:
				s.handle(request)
			case <-s.ctx.Done():
				s.over = len(s.requests) == 0
			}
		}
	}
}

func (s *server) header(kind string) dap.ProtocolMessage {
	s.seq++
	return dap.ProtocolMessage{Seq: s.seq, Type: kind}
}

func (s *server) event(name string, body any) {
	s.err = cmp.Or(s.err, dap.WriteProtocolMessage(s.out, &struct {
		dap.Event
		Body any `json:"body,omitempty"`
	}{dap.Event{ProtocolMessage: s.header("event"), Event: name}, body}))
}

func (s *server) respond(to dap.RequestMessage, body any, err error) {
	request := to.GetRequest()
	response := dap.Response{ProtocolMessage: s.header("response"), RequestSeq: request.Seq, Command: request.Command, Success: err == nil}
	if err != nil {
		// The text is a variable, since a format gives braces a meaning.
		response.Message = explain(err)
		_, isLaunch := to.(*dap.LaunchRequest)
		body = dap.ErrorResponseBody{Error: &dap.ErrorMessage{Id: 1, Format: "{_text}", Variables: map[string]string{"_text": response.Message}, ShowUser: isLaunch}}
	}
	s.err = cmp.Or(s.err, dap.WriteProtocolMessage(s.out, &struct {
		dap.Response
		Body any `json:"body,omitempty"`
	}{response, body}))
}

func explain(err error) string {
	d := diag.Of(err)[0]
	return strings.TrimSuffix(d.Note.String()+"; "+d.Help, "; ")
}

// Write shows text in the client's console.
func (s *server) Write(text []byte) (int, error) {
	if len(text) > 0 {
		s.event("output", dap.OutputEventBody{Category: "console", Output: string(text)})
	}
	return len(text), s.err
}

func (s *server) handle(request dap.RequestMessage) {
	switch r := request.(type) {
	case *dap.InitializeRequest:
		s.initialize(r)
	case *dap.LaunchRequest:
		s.launch(r)
	case *dap.DisconnectRequest:
		s.over = true
		s.respond(r, nil, nil)
	default:
		if s.Session == nil {
			s.respond(r, nil, errors.New("no shader has been launched"))
		} else if !s.move(r) {
			body, err := s.answer(r)
			s.respond(r, body, err)
		}
	}
}

func (s *server) initialize(r *dap.InitializeRequest) {
	if !r.Arguments.LinesStartAt1 {
		s.lineBase = 0
	}
	if !r.Arguments.ColumnsStartAt1 {
		s.columnBase = 0
	}
	s.respond(r, dap.Capabilities{
		SupportsConfigurationDoneRequest: true, SupportsConditionalBreakpoints: true, SupportsDataBreakpoints: true,
		SupportsStepBack: true, SupportsEvaluateForHovers: true,
		ExceptionBreakpointFilters: []dap.ExceptionBreakpointsFilter{{Filter: findingsFilter, Label: "Findings of the checker", Default: true}},
	}, nil)
}

// launch serves the rest of the session too, since a target lives only as long as a call.
func (s *server) launch(r *dap.LaunchRequest) {
	if s.Session != nil {
		s.respond(r, nil, errors.New("a shader has been launched already"))
		return
	}
	err := json.Unmarshal(r.Arguments, &s.config)
	if err == nil {
		err = s.launcher(s.ctx, s.config, s, func(l Launched) error {
			replay, err := debug.NewReplay(s.ctx, l.Target)
			if err != nil {
				return err
			}
			first, err := replay.Workgroup(cmp.Or(s.config.Workgroup, "0"))
			if err != nil {
				return err
			}
			s.Session, s.launched, s.statements = debug.NewSession(replay), l, replay.Statements()
			defer s.Close()
			s.Restart(first)
			s.SetFindings(l.Findings)
			s.respond(r, nil, nil)
			s.event("initialized", nil)
			s.loop()
			return nil
		})
	}
	switch {
	case err != nil && s.Session != nil:
		s.err = err
	case err != nil:
		s.respond(r, nil, err)
	}
}

// answer handles a request that only looks, or sets breakpoints.
func (s *server) answer(request dap.RequestMessage) (body any, err error) {
	switch r := request.(type) {
	case *dap.SetBreakpointsRequest:
		return s.setBreakpoints(&r.Arguments), nil
	case *dap.SetExceptionBreakpointsRequest:
		s.AtFindings = len(r.Arguments.Filters) > 0
		return nil, nil
	case *dap.DataBreakpointInfoRequest:
		return s.dataBreakpointInfo(&r.Arguments), nil
	case *dap.SetDataBreakpointsRequest:
		return s.setDataBreakpoints(&r.Arguments), nil
	case *dap.ThreadsRequest:
		return s.threads(), nil
	case *dap.StackTraceRequest:
		return s.stackTrace(&r.Arguments)
	case *dap.ScopesRequest:
		return s.scopes(r.Arguments.FrameId)
	case *dap.VariablesRequest:
		return s.variables(&r.Arguments)
	case *dap.EvaluateRequest:
		return s.evaluate(&r.Arguments)
	case *dap.SourceRequest:
		return s.sourceText(r.Arguments.SourceReference)
	}
	return nil, fmt.Errorf("the request %q is malformed or not supported", request.GetRequest().Command)
}
