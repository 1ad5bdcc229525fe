package cli

import (
	"context"
	"fmt"
	"io"
	"strings"
	"sync/atomic"
	"time"

	"byline/internal/backup"
	"byline/internal/client"
)

type backupCmd struct {
	Dir    string `arg:"" help:"A directory on this machine that holds no backup yet."`
	Verify bool   `help:"Check the backup in the directory instead. This needs no server and no key."`
	Remote
}

func (c *backupCmd) Run(ctx context.Context, console *Console) error {
	summary, err := c.run(ctx, console)
	if err != nil {
		return err
	}
	err = c.confirm(console, summary, "%s holds a complete backup as of %s. Sites: %d. Events: %d.",
		c.Dir, summary.Began.Format(time.RFC3339), summary.Sites, summary.Events)
	if len(summary.Damaged) > 0 {
		return fmt.Errorf("the server's archive was damaged, so keep your older backups: %s", strings.Join(summary.Damaged, "; "))
	}
	return err
}

func (c *backupCmd) run(ctx context.Context, console *Console) (backup.Summary, error) {
	if c.Verify {
		return backup.Verify(c.Dir)
	}
	server, err := c.Connect()
	if err != nil {
		return backup.Summary{}, err
	}
	var stream meteredStream
	defer console.Progress(func() string { return "Copied " + size(stream.bytes.Load()) })()
	return backup.Save(c.Dir, func() (_ io.ReadCloser, err error) {
		stream.ReadCloser, err = server.Open(ctx, client.Request{Path: client.Path("backup")})
		return &stream, err
	})
}

type meteredStream struct {
	io.ReadCloser
	bytes atomic.Int64
}

func (s *meteredStream) Read(into []byte) (int, error) {
	n, err := s.ReadCloser.Read(into)
	s.bytes.Add(int64(n))
	return n, err
}
