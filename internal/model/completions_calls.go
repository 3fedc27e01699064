package model

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/tidwall/gjson"
)

const noIndex = -1

// callFragment is one entry of a chunk's tool_calls.
type callFragment struct {
	index          int64
	id, name, args string
	// follows says that another entry came before it in its chunk.
	follows bool
}

// streamedCall is a call with the index and id that the server gave it, neither of which can be trusted alone.
type streamedCall struct {
	*block
	index    int64
	serverID string
}

// fragment adds one entry of tool_calls to the call that it continues, or begins a call.
//
// Invariant: a call that may only repeat an earlier one is held, and so is not announced before the stream has ended.
func (s *completionsStream) fragment(value gjson.Result, position int) {
	f := callFragment{
		index:   noIndex,
		id:      value.Get("id").String(),
		name:    value.Get("function.name").Str,
		follows: position > 0,
	}
	if index := value.Get("index"); index.Type != gjson.Null {
		f.index = index.Int()
	}
	// Some servers send the arguments as an object, for which String gives its JSON.
	f.args = value.Get("function.arguments").String()

	f.name = cmp.Or(s.realNames[f.name], f.name)

	call := s.candidate(f)
	switch {
	case call == nil && f.id+f.name+f.args == "":
		return
	case call == nil || call.isOtherThan(f):
		apart := call == nil
		call = s.add(s.call(f.id, f.name), f)
		if call.duplicate != nil {
			call.duplicate.apart = apart
		}
	case call.isRestartedBy(f):
		call = s.add(s.holdRestart(call, f), callFragment{index: call.index, id: call.serverID})
	}
	s.name(call.block, f.name)
	s.write(call.block, f.args)
	if extra := value.Get("extra_content"); extra.IsObject() {
		s.fieldsSize += len(extra.Raw) - len(call.fields.ExtraContent)
		call.fields.ExtraContent = json.RawMessage(extra.Raw)
	}
}

func (s *completionsStream) add(b *block, f callFragment) *streamedCall {
	call := &streamedCall{block: b, index: f.index, serverID: f.id}
	s.calls = append(s.calls, call)
	return call
}

// holdRestart begins what may be a restatement of a call. With a name and no id, other arguments make it another call.
func (s *completionsStream) holdRestart(call *streamedCall, f callFragment) *block {
	call.key = cmp.Or(call.key, call.id)
	if f.name != "" && call.serverID == "" {
		return s.hold(call.key, duplicate{tool: f.name})
	}
	return s.hold(call.key, duplicate{tool: f.name, of: call.block})
}

// candidate returns the call that a fragment would continue.
func (s *completionsStream) candidate(f callFragment) *streamedCall {
	var latest *streamedCall
	for _, call := range slices.Backward(s.calls) {
		if f.index != noIndex && f.index != call.index {
			continue
		}
		if f.id == "" || f.id == call.serverID {
			return call
		}
		if latest == nil {
			latest = call
		}
	}
	return latest
}

// isOtherThan reports whether the fragment begins a call of its own. Only one with a name
// can: there are servers that put a fresh id on every fragment, or the name on every one.
func (c *streamedCall) isOtherThan(f callFragment) bool {
	tool := c.tool
	if c.duplicate != nil {
		tool = c.duplicate.tool
	}
	switch {
	case f.name == "" || tool == "":
		return false
	case f.name != tool:
		return true
	case f.id != "" && c.serverID != "" && f.id != c.serverID:
		return true
	case f.index != noIndex, f.id != "" && !f.follows:
		return false
	case f.follows:
		return true
	}
	// With no index and no id, nothing says that two calls are one.
	return (startsObject(f.args) || f.args == "") && c.whole()
}

// isRestartedBy reports whether the fragment begins anew a call that has all its arguments.
func (c *streamedCall) isRestartedBy(f callFragment) bool {
	onlyNamesTool := f.name != "" && f.args == "" && c.serverID == ""
	return (startsObject(f.args) || onlyNamesTool) && c.whole()
}
