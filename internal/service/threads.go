package service

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"strings"

	"github.com/offstage-dev/offstage/internal/ledger"
	"github.com/offstage-dev/offstage/internal/store"
)

// ThreadRef names a thread.
type ThreadRef struct {
	Namespace, Name string
	// Resource, from StoredResource, hides a thread that belongs to another. Empty means any.
	Resource string
}

// ThreadRequest is a thread as a caller describes it. What it leaves out stays as it is.
type ThreadRequest struct {
	Name, Resource string
	Title          *string
	Metadata       json.RawMessage
}

func (t *ThreadRequest) checkResource(thread *store.Thread) error {
	if err := ledger.CheckResource(thread.ThreadRef, t.Resource); err != nil {
		return Errorf(Conflict, "%v", err)
	}
	return nil
}

func (t *ThreadRequest) apply(tx *store.Tx, thread *store.Thread) error {
	if err := t.checkResource(thread); err != nil {
		return err
	}
	thread.Resource, thread.UpdatedAt = cmp.Or(thread.Resource, t.Resource), tx.Now
	if t.Title != nil {
		thread.Title = *t.Title
	}
	if t.Metadata != nil {
		thread.Metadata = t.Metadata
	}
	tx.SaveThread(thread)
	return nil
}

// Thread returns a thread.
func (s *Service) Thread(ctx context.Context, caller Caller, ref ThreadRef) (*store.Thread, error) {
	thread, err := s.thread(ctx, caller, "get", ref)
	return caller.EndUser().ShowThread(thread), err
}

// CreateThread creates a thread, with a random name unless it is given one. It returns a thread that exists as it
// is, so that a request is safe to repeat.
func (s *Service) CreateThread(
	ctx context.Context, caller Caller, namespace, agent string, read Deferred[ThreadRequest],
) (*store.Thread, error) {
	if err := authorizeOwn(ctx, caller, Action{"create", Threads, namespace, ""}); err != nil {
		return nil, err
	}
	request, err := read()
	if err != nil {
		return nil, err
	}
	user := caller.EndUser()
	if user != nil {
		if agent, request.Resource, err = ownThread(user, agent, request); err != nil {
			return nil, err
		}
	}
	name := user.StoredID(cmp.Or(request.Name, strings.ToLower(rand.Text())))
	id, existed := store.ThreadID(namespace, name), false
	var thread *store.Thread
	err = s.Store.Change(store.ConversationOf(id), func(tx *store.Tx) (err error) {
		thread, err = tx.Thread()
		existed = !errors.Is(err, store.ErrNotFound)
		if existed {
			return err
		}
		thread = &store.Thread{
			ThreadRef: store.ThreadRef{ID: id, Name: name}, Namespace: namespace, Agent: agent, CreatedAt: tx.Now,
		}
		return request.apply(tx, thread)
	})
	switch {
	case err != nil:
		return nil, err
	case !existed:
		return user.ShowThread(thread), nil
	case !user.OwnsThread(thread):
		return nil, errThreadOfOtherToken(request.Name)
	}
	if err := authorizeOwn(ctx, caller, Action{"get", Threads, namespace, name}); err != nil {
		return nil, err
	}
	if err := request.checkResource(thread); err != nil {
		return nil, err
	}
	return user.ShowThread(thread), nil
}

// UpdateThread changes a thread's title and metadata, and gives it a resource if it has none.
func (s *Service) UpdateThread(
	ctx context.Context, caller Caller, ref ThreadRef, read Deferred[ThreadRequest],
) (*store.Thread, error) {
	thread, err := s.thread(ctx, caller, "patch", ref)
	if err != nil {
		return nil, err
	}
	request, err := read()
	if err != nil {
		return nil, err
	}
	user := caller.EndUser()
	request.Resource = StoredResource(caller, "", request.Resource)
	if err := s.Store.Change(store.ConversationOf(thread.ID), func(tx *store.Tx) (err error) {
		if thread, err = tx.Thread(); err != nil {
			return err
		}
		return request.apply(tx, thread)
	}); err != nil {
		return nil, err
	}
	return user.ShowThread(thread), nil
}

// thread returns a thread as it is stored, if the caller may use a verb on it.
func (s *Service) thread(ctx context.Context, caller Caller, verb string, ref ThreadRef) (*store.Thread, error) {
	if err := authorizeOwn(ctx, caller, Action{verb, Threads, ref.Namespace, ref.Name}); err != nil {
		return nil, err
	}
	user := caller.EndUser()
	thread, err := s.Store.Thread(store.ThreadID(ref.Namespace, user.StoredID(ref.Name)))
	if err == nil && (ledger.CheckResource(thread.ThreadRef, ref.Resource) != nil || !user.OwnsThread(thread)) {
		thread, err = nil, store.ErrNotFound
	}
	return thread, orNotFound(err, "thread", ref.Name)
}

// labelThread gives a run's thread the title and metadata of its request, where it has none.
func (s *Service) labelThread(run *store.Run, request ThreadRequest) error {
	if request.Title == nil && request.Metadata == nil {
		return nil
	}
	return s.Store.Change(run.Conversation, func(tx *store.Tx) error {
		thread, err := tx.Thread()
		if errors.Is(err, store.ErrNotFound) {
			return nil
		} else if err != nil {
			return err
		}
		if thread.Title != "" {
			request.Title = nil
		}
		if len(thread.Metadata) > 0 {
			request.Metadata = nil
		}
		return request.apply(tx, thread)
	})
}
