package workers

import (
	"sync"
	"sync/atomic"
)

// maxSpare bounds the goroutines that are kept for later work.
const maxSpare = 128

var (
	handOff = make(chan func())
	spare   atomic.Int32
)

// Go is group.Go on a goroutine that has run before, if one is idle. The manager's pieces of work are short but
// deep, and a new goroutine spends much of its time growing its stack.
func Go(group *sync.WaitGroup, work func()) {
	group.Add(1)
	counted := func() {
		work()
		group.Done()
	}
	select {
	case handOff <- counted:
	default:
		go serve(counted)
	}
}

// serve does its work, and then waits for more unless enough goroutines do so already.
func serve(work func()) {
	for {
		work()
		if spare.Add(1) > maxSpare {
			spare.Add(-1)
			return
		}
		work = <-handOff
		spare.Add(-1)
	}
}
