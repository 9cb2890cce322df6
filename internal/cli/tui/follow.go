package tui

import (
	"time"

	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
)

const reconnectInterval = 250 * time.Millisecond

// follow keeps a stream open, from one daemon to the next.
func (d *daemon) follow(stream func()) {
	for d.ctx.Err() == nil {
		stream()
		time.Sleep(reconnectInterval)
	}
}

func (d *daemon) subscribe() {
	d.send(lostMsg{receive(d.ctx, d.api.Subscribe, &parcaiv1.SubscribeRequest{Target: d.target}, func(event *parcaiv1.SubscribeResponse) error {
		if staged := event.GetStaged(); staged != nil {
			d.send(staged)
		} else if notice := event.GetNotice(); notice != nil {
			d.send(notice)
		}
		return nil
	})})
}

func (d *daemon) watch() {
	// subscribe tells of a daemon that is gone.
	_ = receive(d.ctx, d.api.Watch, &parcaiv1.WatchRequest{}, func(event *parcaiv1.WatchResponse) error {
		if prompt := event.GetPrompt(); prompt != nil {
			d.send(prompt)
		} else if closed := event.GetPromptClosed(); closed != nil {
			d.send(closed)
		}
		return nil
	})
	d.send(promptsGoneMsg{})
}
