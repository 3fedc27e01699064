package store

import (
	"strconv"
	"strings"
	"testing"

	"github.com/offstage-dev/offstage/test/fuzz"
)

// FuzzNotices sends the ids of erased threads, which are the only text of users in a notice, to another replica.
func FuzzNotices(f *testing.F) {
	// An id has at most 512 characters. So many copies of it need several notices.
	const longestID, copies, head = 4 * 512, 20, 3
	fuzz.Parser(f, func(t testing.TB, input []byte) bool {
		if len(input) > longestID {
			return false
		}
		w, unseen := newWrites(), map[string]bool{}
		for n := range copies {
			id := ThreadID(strconv.Itoa(n), string(input))
			w.erased, unseen[id] = append(w.erased, id), true
		}
		receiver := &Store{id: "receiver", tail: newLogTail(func() {})}
		receiver.Observe(func(changes *Changes) { delete(unseen, changes.ErasedThreads[0]) })
		for _, notice := range noticesOf("sender", []*writes{w}, head) {
			_, err := receiver.takeNotice(strconv.Itoa(head)+" "+notice, nil)
			if err != nil || len(notice) > maxNoticeBytes {
				t.Fatalf("a notice of %d bytes: %v", len(notice), err)
			}
		}
		if len(unseen) > 0 || receiver.tail.head() != head {
			t.Fatalf("the receiver is at %d, and has missed %v", receiver.tail.head(), unseen)
		}
		return true
	}, "chat", "two words e1", "\x00\n", strings.Repeat("😀", 512))
}
