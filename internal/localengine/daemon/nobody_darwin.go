package daemon

import (
	"errors"
	"os/exec"
)

func startAsNobody(*exec.Cmd) error {
	return errors.New("the server refuses root: run without sudo")
}
