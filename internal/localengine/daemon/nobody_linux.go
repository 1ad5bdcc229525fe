package daemon

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	// nobody is the kernel's overflow user and group, which needs no entry in /etc/passwd.
	nobody = 65534
	// noSetuidFixup is SECBIT_NO_SETUID_FIXUP. Without it access(2), by which Java tests for a file,
	// ignores the capabilities of anyone but root.
	noSetuidFixup = 1 << 2
)

// startAsNobody gives cmd its working folder, and starts it as nobody with the one capability that lets it
// pass through private folders above, such as /root. No permission changes, and no namespace is needed.
func startAsNobody(cmd *exec.Cmd) error {
	if err := giveToNobody(cmd.Dir); err != nil {
		return err
	}
	capability := uintptr(unix.CAP_DAC_READ_SEARCH)
	if held, _ := unix.PrctlRetInt(unix.PR_CAPBSET_READ, capability, 0, 0, 0); held != 1 {
		capability = unix.CAP_DAC_OVERRIDE // Containers are given only this wider one.
	}
	cmd.SysProcAttr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	cmd.SysProcAttr.AmbientCaps = []uintptr{capability}

	started := make(chan error)
	go func() {
		runtime.LockOSThread() // Never unlocked: the bits belong to the thread, which is retired with this goroutine.
		err := unix.Prctl(unix.PR_SET_SECUREBITS, noSetuidFixup, 0, 0, 0)
		if err == nil {
			err = unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
		}
		if err == nil {
			err = cmd.Start()
		}
		started <- err
	}()
	if err := <-started; err != nil {
		return fmt.Errorf("the server refuses root and cannot be started as nobody, so run as an ordinary user: %w", err)
	}
	return nil
}

func giveToNobody(dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	return fs.WalkDir(root.FS(), ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		return root.Lchown(name, nobody, nobody)
	})
}
