package audit

import (
	"context"
	"sync/atomic"

	"github.com/atoll/atoll/config/problem"
)

// What is known of a change.
const (
	underWay int32 = iota
	happened
	inDoubt // it failed, or its process was killed
	mayLand // the bucket did not answer, and may yet carry it out
	void
)

// entry is a line of the head.
type entry struct {
	Line
	state atomic.Int32
	// settled means that the stored head no longer has it as pending.
	settled bool
	text    []byte // once it has happened
}

// judge asks the store how a change in doubt has ended.
func (e *entry) judge(ctx context.Context, resolve Resolver) error {
	state := e.state.Load()
	if state != inDoubt && state != mayLand {
		return nil
	}
	now, err := resolve(ctx, e.Line)
	switch {
	case problem.KindOf(err) == problem.Unavailable:
		return err
	case err == nil && now == e.New:
		e.state.Store(happened)
	case err == nil && now == e.Old && state == inDoubt:
		e.state.Store(void)
	default: // also after damage, or if another program has changed the name since
		e.Unconfirmed = true
		e.state.Store(happened)
	}
	return nil
}

// encode returns the entry as it stands now, and whether that is for good.
func (e *entry) encode() (text []byte, final bool, err error) {
	if e.state.Load() != happened {
		text, err = encode(storedLine{Line: e.Line, Pending: true})
		return text, false, err
	}
	if e.text == nil {
		e.text, err = encode(storedLine{Line: e.Line})
	}
	return e.text, true, err
}

func entryOf(line storedLine) *entry {
	e := &entry{Line: line.Line, settled: !line.Pending}
	e.state.Store(happened)
	if line.Pending {
		e.state.Store(inDoubt)
	}
	return e
}
