package process

import (
	"fmt"
	"os/exec"
)

// The guard is told a group, and ends it when its stdin closes, which the system does however this process ends.
const guardScript = `read -r group || exit 0
read -r _
kill -s TERM -- "-$group" && sleep 1 && kill -s KILL -- "-$group"`

// StartGuarded is [Start] for a group that must not outlive this process, even
// if that is killed. The caller must call [Group.Stop], which dismisses the guard.
func StartGuarded(cmd *exec.Cmd) (*Group, error) {
	shell := &exec.Cmd{Path: "/bin/sh", Args: []string{"sh", "-c", guardScript, "graph-guard"}, Dir: "/", Env: []string{"PATH=" + defaultPath}}
	lifeline, err := shell.StdinPipe() // closed once the guard has exited
	if err != nil {
		return nil, err
	}
	guard, err := Start(shell)
	if err != nil {
		return nil, fmt.Errorf("start its guard: %w", err)
	}
	group, err := Start(cmd)
	if err != nil {
		lifeline.Close()
		return nil, err
	}
	group.guard = guard
	if _, err := fmt.Fprintln(lifeline, group.pid); err != nil {
		group.Stop()
		return nil, fmt.Errorf("start its guard: %w", err)
	}
	return group, nil
}
