package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/parcai/parcai/internal/sys/service"
	"github.com/parcai/parcai/internal/sys/statedir"
	"github.com/parcai/parcai/store"
)

// withFullTrail writes that many commands, and as many connections, to the log before the daemon starts.
func withFullTrail(entries int, subject setUp) setUp {
	return func(l *lab) (side, error) {
		records, err := store.Open(service.Database(statedir.Dir(l.stateDir())), time.Second)
		if err != nil {
			return side{}, err
		}
		for i := 0; i < entries && err == nil; i++ {
			command := store.Entry{Project: []byte(l.dir), Session: "default", Command: &store.CommandRecord{
				Command: fmt.Sprintf("go test ./part%d/...", i), Cwd: l.dir, Verdict: "run", Duration: time.Second,
			}}
			records.Append(store.Entry{Project: command.Project, Session: command.Session, Network: &store.NetworkDecision{
				Host: "example.com", Port: 443, Allowed: true, Rule: "it is listed",
			}})
			// Append drops what the disk has not kept up with.
			if i%1000 == 999 {
				err = records.Commit(command)
			} else {
				records.Append(command)
			}
		}
		if err := errors.Join(err, records.Close()); err != nil {
			return side{}, err
		}
		return subject(l)
	}
}

// withOwnDaemon keeps a baseline from sharing the subject's state.
func withOwnDaemon(baseline setUp) setUp {
	return func(l *lab) (side, error) {
		other := *l
		if err := other.moveIn(); err != nil {
			return side{}, err
		}
		s, err := baseline(&other)
		if err != nil {
			return side{}, errors.Join(err, other.moveOut())
		}
		s.close = other.moveOut
		return s, nil
	}
}
