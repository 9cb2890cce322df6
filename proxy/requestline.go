package proxy

import "strings"

type lineState int

const (
	beforeMethod lineState = iota
	inMethod
	beforeTarget
	afterTarget // has begun
	isRequest
	isOther
)

// requestLine tells whether a stream starts with an HTTP request line, however
// it is cut up. It is as lenient as any server: what it takes for another
// protocol is not screened.
type requestLine struct {
	state   lineState
	matched int // bytes of versionStart
}

const versionStart = " http/"

func (l *requestLine) decided() bool { return l.state >= isRequest }

func (l *requestLine) feed(b []byte) {
	for i := 0; i < len(b) && !l.decided(); i++ {
		l.step(b[i])
	}
}

func (l *requestLine) step(c byte) {
	switch {
	case c == '\t', c == '\v', c == '\f', c == '\r':
		c = ' '
	case 'A' <= c && c <= 'Z':
		c += 'a' - 'A'
	}
	switch {
	case l.state == beforeMethod && (c == ' ' || c == '\n'):
	case c == '\n':
		l.state = isOther
	case l.state == inMethod && c == ' ':
		l.state = beforeTarget
	case l.state <= inMethod:
		l.state = inMethod
		if strings.IndexByte("abcdefghijklmnopqrstuvwxyz0123456789!#$%&'*+-.^_`|~", c) < 0 {
			l.state = isOther
		}
	case l.state == beforeTarget:
		if c != ' ' {
			l.state = afterTarget
		}
	case c == ' ':
		l.matched = 1
	case l.matched == len(versionStart) && '0' <= c && c <= '9':
		l.state = isRequest
	case l.matched < len(versionStart) && c == versionStart[l.matched]:
		l.matched++
	default:
		l.matched = 0
	}
}
