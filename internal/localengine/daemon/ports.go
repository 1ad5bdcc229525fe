package daemon

import (
	"errors"
	"math/rand/v2"
	"net"
	"strconv"
)

// Ports come from below the range that kernels give to outgoing connections, or a client
// could take a server's port while the server restarts.
const firstPort, portCount = 20000, 12000

// Loopback is the address of a port on this machine.
func Loopback(port int) string { return net.JoinHostPort("127.0.0.1", strconv.Itoa(port)) }

// PortIsFree reports whether a server could listen on this loopback port now.
func PortIsFree(port int) bool {
	listener, err := net.Listen("tcp", Loopback(port))
	return err == nil && listener.Close() == nil
}

// FreePorts picks n different free loopback ports.
func FreePorts(n int) ([]int, error) {
	var ports []int
	for _, offset := range rand.Perm(portCount) {
		if PortIsFree(firstPort + offset) {
			ports = append(ports, firstPort+offset)
		}
		if len(ports) == n {
			return ports, nil
		}
	}
	return nil, errors.New("no free port on 127.0.0.1")
}
