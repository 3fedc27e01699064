package stack

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// exactTimer sleeps on a timerfd. Go's own timers wait in epoll, whose timeout is in whole milliseconds.
type exactTimer struct {
	fd   int
	file *os.File
}

func newExactTimer() exactTimer {
	fd, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
	if err != nil {
		panic(os.NewSyscallError("timerfd_create", err))
	}
	return exactTimer{fd: fd, file: os.NewFile(uintptr(fd), "timer")}
}

func (t exactTimer) sleep(duration time.Duration) {
	if duration <= 0 {
		return
	}
	expiry := unix.ItimerSpec{Value: unix.NsecToTimespec(duration.Nanoseconds())}
	if err := unix.TimerfdSettime(t.fd, 0, &expiry, nil); err != nil {
		panic(os.NewSyscallError("timerfd_settime", err))
	}
	var expirations [8]byte
	_, _ = t.file.Read(expirations[:])
}

func (t exactTimer) close() { t.file.Close() }
