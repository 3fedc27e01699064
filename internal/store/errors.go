package store

import (
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"modernc.org/sqlite"
	sqlitecodes "modernc.org/sqlite/lib"
)

var (
	// ErrNotFound is returned for a record that does not exist.
	ErrNotFound = errors.New("not found")
	// ErrFailed is wrapped by every error of the database itself.
	ErrFailed = errors.New("the database failed")
	// ErrFull is an ErrFailed that lasts until there is more room.
	ErrFull = fmt.Errorf("%w: its disk is full", ErrFailed)
	// ErrUncertain is an ErrFailed for a change that may yet take effect.
	ErrUncertain = fmt.Errorf("%w: the commit was not confirmed", ErrFailed)
	// ErrUpgrading is an ErrFailed that lasts until managers of an older format have stopped.
	ErrUpgrading = fmt.Errorf("%w: it cannot be upgraded until the older managers have stopped", ErrFailed)
	// ErrEvicted is returned by every change of a replica that the others have taken for dead.
	ErrEvicted = errors.New("this manager has lost its lease, and others have taken over its work")
	// ErrClosed is returned by a change that comes after Close.
	ErrClosed = errors.New("the database is closed")
	// ErrNameTaken is returned by a change that adds a run whose name or id another run has.
	ErrNameTaken = errors.New("another run has this name or id")
	// ErrNoSlot is returned by a change that takes a slot which another replica took first.
	ErrNoSlot = errors.New("no slot is free")

	// errConflict says that another change came first. The change is decided again on the newer state.
	errConflict = errors.New("the conversation has moved on")
)

// IsOver reports whether an error says that this replica can change nothing any more.
func IsOver(err error) bool { return errors.Is(err, ErrEvicted) || errors.Is(err, ErrClosed) }

// PostgreSQL's error codes.
const (
	rowWrittenTwice     = "21000"
	notNullViolation    = "23502"
	foreignKeyViolation = "23503"
	uniqueViolation     = "23505"
	checkViolation      = "23514"
	deadlockDetected    = "40P01"
	diskFull            = "53100"
	undefinedTable      = "42P01"
)

// classify turns a driver's error into one of this package. The schema's constraints are how a commit is refused.
func classify(err error) error {
	if err == nil {
		return nil
	}
	if failure, ok := errors.AsType[*sqlite.Error](err); ok {
		switch code := failure.Code(); {
		case code == sqlitecodes.SQLITE_FULL:
			return fmt.Errorf("%w: %w", ErrFull, err)
		case code == sqlitecodes.SQLITE_CONSTRAINT_CHECK:
			return ErrNoSlot
		case code == sqlitecodes.SQLITE_CONSTRAINT_UNIQUE && strings.Contains(failure.Error(), "runs.namespace"):
			return ErrNameTaken
		case code == sqlitecodes.SQLITE_CONSTRAINT_NOTNULL && strings.Contains(failure.Error(), "triggers.serial"):
			return ErrTriggerMoved
		case code == sqlitecodes.SQLITE_CONSTRAINT_PRIMARYKEY:
			return errConflict
		}
	}
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok {
		switch code, table := failure.Code, failure.TableName; {
		case code == diskFull:
			return fmt.Errorf("%w: %w", ErrFull, err)
		case code == checkViolation:
			return ErrNoSlot
		case code == uniqueViolation && table == "runs":
			return ErrNameTaken
		case code == notNullViolation && table == "triggers":
			return ErrTriggerMoved
		case code == rowWrittenTwice:
			return errConflict
		case code == foreignKeyViolation, code == notNullViolation && table == "head":
			return ErrEvicted
		case code == uniqueViolation, code == deadlockDetected, code == notNullViolation && table == "conversations":
			return errConflict
		}
	}
	return fmt.Errorf("%w: %w", ErrFailed, err)
}

// refused reports whether a commit failed for what it held, so that a part of it might succeed.
func refused(err error) bool {
	for _, refusal := range []error{errConflict, ErrNameTaken, ErrNoSlot, ErrFull, ErrTriggerMoved} {
		if errors.Is(err, refusal) {
			return true
		}
	}
	return false
}
