package devcluster

import (
	"context"
	"net"
	"path/filepath"
	"time"

	"byline/internal/localengine/daemon"
	"byline/internal/localengine/searchnode"
)

// greetingTimeout bounds one question to a server that is starting on a busy machine.
const greetingTimeout = 10 * time.Second

// Server is one process of the cluster.
type Server struct {
	Address  string // a URL for a search node, else host:port
	Process  daemon.Daemon
	Node     *searchnode.Node // set for a search node
	Greeting []byte           // for the others, a request that gets a reply once the server is ready
}

// Name is kafka, cassandra, or a search node's tier.
func (s Server) Name() string { return filepath.Base(s.Process.Dir) }

// Variable is the setting by which Byline finds this server.
func (s Server) Variable() string {
	switch s.Name() {
	case "kafka":
		return "BYLINE_KAFKA"
	case "cassandra":
		return "BYLINE_CASSANDRA"
	}
	return "BYLINE_SEARCH"
}

func (s Server) answers(ctx context.Context) error {
	if s.Node != nil {
		return s.Node.Answers(ctx)
	}
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", s.Address)
	if err != nil {
		return err
	}
	defer conn.Close()
	if err := conn.SetDeadline(time.Now().Add(greetingTimeout)); err != nil {
		return err
	}
	if _, err := conn.Write(s.Greeting); err != nil {
		return err
	}
	_, err = conn.Read(make([]byte, 1024))
	return err
}
