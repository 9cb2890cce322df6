package remote

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/parcai/parcai/internal/gitfile"
	"github.com/parcai/parcai/server/internal/broker/push"
)

// weigh works out what a push adds and drops, from the commits in the sandbox. dir is where git runs, which https does not tell.
func (b *Broker) weigh(request push.Request, r remote, dir string, there push.Branches) {
	if request.Witness() == "" {
		return
	}
	if r.of != nil {
		dir = cmp.Or(dir, r.of.workTree)
	}
	if dir != "" && b.WeighIn(dir, request, there) {
		return
	}
	for _, folder := range b.box.Folders() {
		if b.WeighIn(folder, request, there) {
			return
		}
	}
}

// WeighIn weighs a push by the repository at a folder, and reports false if that lacks its commits.
func (b *Broker) WeighIn(dir string, request push.Request, there push.Branches) bool {
	witness := request.Witness()
	if witness == "" {
		return true
	}
	stream, err := b.box.CatFile(dir)
	if err != nil {
		return false
	}
	defer stream.Close()
	objects := &catFile{to: stream, from: bufio.NewReader(stream)}
	if _, err := objects.commit(witness); err != nil {
		return false
	}
	request.Weigh(objects.commit, there)
	return true
}

// catFile speaks to `git cat-file --batch`.
type catFile struct {
	to   io.Writer
	from *bufio.Reader
	// broken says that the answers can no longer be followed.
	broken error
}

func (c *catFile) commit(id gitfile.ObjectID) (content []byte, err error) {
	if c.broken != nil {
		return nil, c.broken
	}
	content, err = c.ask(id)
	if !errors.Is(err, push.ErrMissing) {
		c.broken = err
	}
	return content, err
}

func (c *catFile) ask(id gitfile.ObjectID) ([]byte, error) {
	const maxSize = 4 << 20
	if _, err := fmt.Fprintln(c.to, id); err != nil {
		return nil, err
	}
	line, err := c.from.ReadSlice('\n')
	if err != nil {
		return nil, err
	}
	header := strings.TrimSpace(string(line))
	last := header[strings.LastIndexByte(header, ' ')+1:]
	if last == "missing" {
		return nil, push.ErrMissing
	}
	size, err := strconv.ParseUint(last, 10, 32)
	if err != nil || size > maxSize {
		return nil, fmt.Errorf("git answered %q", header)
	}
	content := make([]byte, size+1)
	_, err = io.ReadFull(c.from, content)
	return content[:size], err
}
