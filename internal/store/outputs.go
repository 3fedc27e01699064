package store

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"slices"
	"strconv"
)

// outputsPerRead bounds the arguments of one query.
const outputsPerRead = 500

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

// LatestOutputs returns the latest outputs of those tasks that have one, by id.
func (r *Reader) LatestOutputs(calls ...*Call) (map[string]json.RawMessage, error) {
	outputs := map[string]json.RawMessage{}
	for some := range slices.Chunk(calls, outputsPerRead) {
		var places string
		ids := make([]any, len(some))
		for i, call := range some {
			places, ids[i] = places+", $"+strconv.Itoa(i+1), outputID(call.ID)
		}
		if err := r.each(func(r row) error {
			var call string
			var output []byte
			err := r.Scan(&call, &output)
			outputs[call] = output
			return err
		}, `SELECT owner, value FROM payload_parts WHERE id IN (`+places[1:]+`)`, ids...); err != nil {
			return nil, err
		}
	}
	return outputs, nil
}
