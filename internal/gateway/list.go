package gateway

import (
	"bytes"
	"net/http"

	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/internal/payload"
)

// listReply answers with a JSON object of which one field is a list, and sends that item by item. Nothing goes out
// before flushBytes have come together, so an early error still gets its status.
type listReply struct {
	exchange *exchange
	key      string
	pending  []byte
	hasItems bool
}

func (x *exchange) newListReply(key string) *listReply {
	return &listReply{exchange: x, key: key, pending: []byte(`{"` + key + `":[`)}
}

// beginItem must come before the writes of each item.
func (l *listReply) beginItem() {
	if l.hasItems {
		l.pending = append(l.pending, ',')
	}
	l.hasItems = true
}

func (l *listReply) add(item any) error {
	l.beginItem()
	return payload.Expand(jsonvalue.Encode(item), l.exchange.values, l.write)
}

func (l *listReply) write(data []byte) error {
	if len(l.pending)+len(data) <= flushBytes {
		l.pending = append(l.pending, data...)
		return nil
	}
	if err := l.flush(); err != nil {
		return err
	}
	return l.exchange.write(data)
}

func (l *listReply) flush() error {
	if !l.exchange.answered {
		l.exchange.begin(http.StatusOK, "application/json")
	}
	err := l.exchange.write(l.pending)
	l.pending = l.pending[:0]
	return err
}

// end sends the other fields of the object, in which the list must be nil, and come first or last.
func (l *listReply) end(object any) error {
	rest := []byte(jsonvalue.Encode(object))
	list := `"` + l.key + `":null`
	rest = bytes.TrimPrefix(rest[1:len(rest)-1], []byte(list+","))
	rest = bytes.TrimSuffix(rest, []byte(","+list))
	l.pending = append(l.pending, "],"...)
	if err := payload.Expand(append(rest, "}\n"...), l.exchange.values, l.write); err != nil {
		return err
	}
	return l.flush()
}
