package store

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

const (
	noticeChannel = "offstage_commits"
	// maxNoticeBytes leaves room for the head within PostgreSQL's limit of 8000.
	maxNoticeBytes = 7900
	relistenDelay  = 250 * time.Millisecond
)

// A notice tells the other replicas what a commit changed. It is words with spaces between: the commit's head, the
// replica, and then items, each of which starts with its kind. A commit sends as many notices as its items need.
const (
	// itemConversation is followed by the id of a conversation, a colon and its new version.
	itemConversation = 'c'
	// itemKey names a stream or topic that has grown.
	itemKey      = 'k'
	itemDelivery = 'd'
	itemSlots    = 's'
	// itemErased is followed by the id of a thread, in base64.
	itemErased  = 'x'
	itemVacancy = 'v'
	// itemAssigned is followed by the id of a conversation, a colon and the replica that it was given to.
	itemAssigned = 'h'
	// itemEnd comes last, with the number of ids that the commit took.
	itemEnd = 'e'
)

// noticesOf returns the notices of a commit, without the head, which only the database knows.
func noticesOf(replica string, group []*writes, ids int64) (notices []string) {
	var items []string
	add := func(kind byte, text string) { items = append(items, string(kind)+text) }
	for _, w := range group {
		if f := w.fence; f != nil && f.version != f.previous {
			add(itemConversation, f.id+":"+strconv.FormatInt(f.version, 10))
			if f.open && f.owner == "" {
				add(itemVacancy, "")
			}
			if f.assigned {
				add(itemAssigned, f.id+":"+f.owner)
			}
		}
		if len(w.log) > 0 {
			add(itemKey, ConversationTopic(w.fence.id))
		}
		for _, row := range w.log {
			add(itemKey, row.stream)
			if row.scope.Task != "" {
				for _, topic := range row.scope.topics() {
					add(itemKey, topic)
				}
			}
		}
		for _, id := range w.outbox {
			add(itemDelivery, id)
		}
		for _, id := range w.erased {
			add(itemErased, base64.StdEncoding.EncodeToString([]byte(id)))
		}
		if len(w.slots) > 0 {
			add(itemSlots, "")
		}
	}
	slices.Sort(items)
	items = slices.Compact(items)
	add(itemEnd, strconv.FormatInt(ids, 10))

	notice := []byte(replica)
	for _, item := range items {
		if len(notice)+len(item) >= maxNoticeBytes {
			notices, notice = append(notices, string(notice)), []byte(replica)
		}
		notice = append(append(notice, ' '), item...)
	}
	return append(notices, string(notice))
}

// takeNotice acts on one notice. keys are those of the commit's earlier notices, and it returns those for the next.
func (s *Store) takeNotice(notice string, keys []string) ([]string, error) {
	words := strings.Fields(notice)
	if len(words) < 3 {
		return nil, fmt.Errorf("a notice is too short: %q", notice)
	}
	head, err := strconv.ParseInt(words[0], 10, 64)
	if err != nil || words[1] == s.id {
		return nil, err
	}
	for _, item := range words[2:] {
		var number int64
		switch text := item[1:]; item[0] {
		case itemConversation:
			id, version, _ := strings.Cut(text, ":")
			number, err = strconv.ParseInt(version, 10, 64)
			s.announce(id, number)
		case itemKey:
			keys = append(keys, text)
		case itemDelivery:
			s.publish(&Changes{Deliveries: []string{text}})
		case itemErased:
			var id []byte
			id, err = base64.StdEncoding.DecodeString(text)
			s.forgetThreads(string(id))
		case itemSlots:
			s.readSlotsSoon()
		case itemVacancy:
			s.noteVacancy()
		case itemAssigned:
			if id, replica, _ := strings.Cut(text, ":"); replica == s.id {
				s.receive(id)
			}
		case itemEnd:
			number, err = strconv.ParseInt(text, 10, 64)
			s.tail.advance(&logGrowth{after: head - number, head: head, keys: keys})
			keys = nil
		}
		if err != nil {
			return nil, err
		}
	}
	return keys, nil
}

// missedNotices has the replica connect afresh for notices, and read what it may have missed.
func (s *Store) missedNotices() {
	if e, ok := s.engine.(*postgresEngine); ok {
		e.relisten()
	}
}

func (e *postgresEngine) relisten() {
	if stopListening := e.stopListening.Load(); stopListening != nil {
		(*stopListening)()
	}
}

func (e *postgresEngine) subscribe(ctx context.Context) (*pgx.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	conn, err := pgx.ConnectConfig(ctx, e.config)
	if err != nil {
		return nil, err
	}
	if _, err := conn.Exec(ctx, "LISTEN "+noticeChannel); err != nil {
		return nil, errors.Join(err, conn.Close(ctx))
	}
	return conn, nil
}

// listen passes on the other replicas' notices until the store closes. After a break it catches up.
func (e *postgresEngine) listen(conn *pgx.Conn) {
	s := e.store
	for again := false; conn != nil; again = true {
		ctx, stopListening := context.WithCancel(s.background)
		e.stopListening.Store(&stopListening)
		var err error
		if again {
			err = e.catchUp()
		}
		if err == nil {
			err = e.receive(ctx, conn)
		}
		stopListening()
		_ = conn.Close(ctx)
		conn = nil
		if s.background.Err() == nil {
			log.FromContext(ctx).Error(err, "Lost the notices of other replicas; connecting again")
		}
		_ = wait.PollUntilContextCancel(s.background, relistenDelay, false, func(ctx context.Context) (bool, error) {
			conn, _ = e.subscribe(ctx)
			return conn != nil, nil
		})
	}
}

func (e *postgresEngine) catchUp() error {
	bounds, err := e.store.Work.Bounds()
	if err != nil {
		return err
	}
	e.store.tail.skip(bounds.Head)
	return e.store.catchUp()
}

func (e *postgresEngine) receive(ctx context.Context, conn *pgx.Conn) error {
	var keys []string
	for {
		notification, err := conn.WaitForNotification(ctx)
		if err != nil {
			return err
		}
		// Notices are sent only while there are several replicas.
		e.lease.peers.Store(true)
		if keys, err = e.store.takeNotice(notification.Payload, keys); err != nil {
			return err
		}
	}
}
