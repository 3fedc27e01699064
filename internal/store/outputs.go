package store

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
)

// outputID returns the id of the payload that holds a call's latest output. It is negative, as no other payload's is.
func outputID(call string) int64 {
	sum := sha256.Sum256([]byte(call))
	return -int64(binary.BigEndian.Uint64(sum[:])>>2) - 1
}

// SetLatestOutput replaces a task's latest output, which must be small. It is stored beside the record, as a payload
// of the task's, so that a stream of output neither rewrites the record nor raises the conversation's version.
func (tx *Tx) SetLatestOutput(call *Call, output json.RawMessage) { tx.own.setOutput(call.ID, output) }

func (w *writes) setOutput(call string, output json.RawMessage) {
	if w.outputs == nil {
		w.outputs = map[string]json.RawMessage{}
	}
	w.outputs[call] = output
}

// LatestOutputs returns the stored latest outputs of those tasks that have one, by id.
func (tx *Tx) LatestOutputs(calls ...*Call) (map[string]json.RawMessage, error) {
	return tx.conversation.store.Work.LatestOutputs(calls...)
}

// LatestOutput returns a task's latest output, or nil.
func (r *Reader) LatestOutput(call *Call) (json.RawMessage, error) {
	outputs, err := r.LatestOutputs(call)
	return outputs[call.ID], err
}

// LatestOutputs returns the latest outputs of those tasks that have one, by id.
func (r *Reader) LatestOutputs(calls ...*Call) (map[string]json.RawMessage, error) {
	outputs := map[string]json.RawMessage{}
	if len(calls) == 0 {
		return outputs, nil
	}
	ids := make([]int64, len(calls))
	for i, call := range calls {
		ids[i] = outputID(call.ID)
	}
	var c conditions
	addOneOf(&c, "id", ids)
	err := r.each(func(r row) error {
		var call string
		var output []byte
		err := r.Scan(&call, &output)
		outputs[call] = output
		return err
	}, `SELECT owner, value FROM payload_parts`+c.where(), c.args...)
	return outputs, err
}

// dropOutput stops keeping the log's rows of a task's output. Those that are on a stream stay there.
func (tx *Tx) dropOutput(call string) {
	for _, s := range []*statement{deleteOutputValues, deleteOutput, releaseOutput} {
		tx.own.add(s, call)
	}
}

// OutputEvents returns the next segments that hold a task's output, and whether there are more.
// Those of a task from an older format hold its other events too.
func (r *Reader) OutputEvents(call *Call, after int64) (segments []Segment, more bool, err error) {
	return r.segments(`output_of = $1 AND output_of <> '' AND id > $2`, call.ID, max(after, call.LogStart))
}
