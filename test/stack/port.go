package stack

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
)

// port is a loopback TCP address that stays free for its holder while nothing listens on it.
type port struct {
	address string
	// claim is the UDP port of the same number, which tells other stacks to look elsewhere.
	claim io.Closer
}

// release lets other stacks take the port. It does nothing to one that was never reserved.
func (p port) release() {
	if p.claim != nil {
		p.claim.Close()
	}
}

// reservePort picks from below the ephemeral range, where no outgoing connection can take the port
// between a manager's death and its restart.
func reservePort() (port, error) {
	for range 100 {
		address := fmt.Sprintf("127.0.0.1:%d", 20000+rand.IntN(10000))
		claim, err := net.ListenPacket("udp", address)
		if err != nil {
			continue
		}
		listener, err := net.Listen("tcp", address)
		if err != nil {
			claim.Close()
			continue
		}
		return port{address: address, claim: claim}, listener.Close()
	}
	return port{}, errors.New("found no free loopback port")
}

// ReserveAddress returns a loopback address for a flag, which other stacks avoid until it is released.
func ReserveAddress() (address string, release func() error, err error) {
	reserved, err := reservePort()
	if err != nil {
		return "", nil, err
	}
	return reserved.address, reserved.claim.Close, nil
}
