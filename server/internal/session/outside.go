package session

import (
	"github.com/parcai/parcai/internal/clone"
	"github.com/parcai/parcai/internal/policy"
)

// surround tells the clone, if it is open, where the command writes outside the project.
func (r *Run) surround() error {
	if r.view == nil || r.session.clone == nil {
		return nil
	}
	return r.session.clone.Surround(r.view.plan.Outside(r.view.input))
}

// noticeOutside tells of what the command wrote outside the project. A command in
// place needs a clone for that, and for nothing else.
func (r *Run) noticeOutside() error {
	s := r.session
	if r.view == nil {
		return nil
	}
	if r.mode == policy.InPlace {
		if s.clone == nil && !clone.WroteOutside(r.view.config, r.view.plan.Outside(r.view.input)) {
			return nil
		}
		if s.clone == nil {
			if err := s.openClone(r.view.config.Shape); err != nil {
				return err
			}
		}
		if err := r.surround(); err != nil {
			return err
		}
	}
	return s.clone.NoticeOutside()
}
