package stomp

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strconv"

	"redeliver/broker"
)

const (
	readSize     = 64 << 10
	maxHeadBytes = 16 << 20
)

var (
	errNUL          = errors.New("its text holds a NUL character, which ends a STOMP frame")
	errLength       = errors.New("it has a content-length property that is not its length")
	errPropertyName = errors.New("a property's name holds a colon, a backslash or a line break")
	errHeadTooLarge = errors.New("the broker sent a frame with over 16 MiB of headers")
)

// reader splits a stream into frames.
//
// Classic sends text with no length, NULs and all, and lets a message's own content-length property
// through. So a NUL ends one of its messages only at the stated length, or when a frame that bears
// this connection's secret follows. No message can hold the secret, so none can pose as a frame.
type reader struct {
	source io.Reader
	buffer []byte
	// secret is set once the broker is known to be Classic.
	secret []byte
	// prompt makes the broker send a frame that bears the secret.
	prompt   func()
	prompted bool
}

func (r *reader) next() (*frame, error) {
	start, err := r.skipHeartbeats()
	if err != nil {
		return nil, err
	}
	r.buffer = r.buffer[start:]
	headEnd, bodyStart, err := r.findHead(0)
	if err != nil {
		return nil, err
	}
	f := parseHead(r.buffer[:headEnd])
	r.buffer = r.buffer[bodyStart:]
	if f.command == "RECEIPT" && f.get("receipt-id") == string(r.secret) {
		r.prompted = false
	}
	length, err := strconv.Atoi(f.get("content-length"))
	if err != nil || length < 0 {
		length = -1
	}
	return f, r.readBody(f, length)
}

func (r *reader) skipHeartbeats() (int, error) {
	for {
		if rest := bytes.TrimLeft(r.buffer, "\r\n"); len(rest) > 0 {
			return len(r.buffer) - len(rest), nil
		}
		r.buffer = r.buffer[len(r.buffer):]
		if err := r.fill(); err != nil {
			return 0, err
		}
	}
}

// findHead finds the blank line that ends the head which starts at from.
func (r *reader) findHead(from int) (headEnd, bodyStart int, err error) {
	for line, scanned := from, from; ; {
		width := bytes.IndexByte(r.buffer[scanned:], '\n')
		if width < 0 {
			scanned = len(r.buffer)
			if scanned-from > maxHeadBytes {
				return 0, 0, errHeadTooLarge
			}
			if err := r.fill(); err != nil {
				return 0, 0, err
			}
			continue
		}
		end := scanned + width
		if end == line || end == line+1 && r.buffer[line] == '\r' {
			return line, end + 1, nil
		}
		line, scanned = end+1, end+1
	}
}

func (r *reader) readBody(f *frame, length int) error {
	wary := r.secret != nil && f.command == "MESSAGE"
	// dropped counts the bytes of an oversized body that were let go.
	dropped, scanned := 0, 0
	for {
		if scanned > broker.MaxMessageBytes {
			r.buffer, dropped, scanned = r.buffer[scanned:], dropped+scanned, 0
		}
		if !wary {
			scanned = max(scanned, min(length-dropped, len(r.buffer)))
		}
		offset := bytes.IndexByte(r.buffer[scanned:], 0)
		if offset < 0 {
			scanned = len(r.buffer)
			if err := r.fill(); err != nil {
				return err
			}
			continue
		}
		end := scanned + offset
		if wary && dropped+end != length {
			ends, resume, err := r.frameFollows(end + 1)
			if err != nil {
				return err
			}
			scanned = resume
			if !ends {
				continue
			}
		}
		switch {
		case dropped+end > broker.MaxMessageBytes:
			f.damage = broker.ErrTooLarge
		case length >= 0 && end != length:
			f.damage = errLength
		case length < 0 && bytes.IndexByte(r.buffer[:end], 0) >= 0:
			f.damage = errNUL
		default:
			f.body = bytes.Clone(r.buffer[:end])
		}
		r.buffer = r.buffer[end+1:]
		return nil
	}
}

// frameFollows reports whether one of the broker's own frames starts after the NUL before from.
// If none does, the search for the body's end goes on at resume.
func (r *reader) frameFollows(from int) (follows bool, resume int, err error) {
	start := from
	for ; ; start++ {
		if err := r.need(start + 1); err != nil {
			return false, 0, err
		}
		if r.buffer[start] != '\n' {
			break
		}
	}
	if start == from {
		return false, from, nil
	}
	// Each line of a true head comes before any frame's end, so the walk stops at the first sign of one.
	for line := start; ; {
		end := line
		for ; ; end++ {
			if err := r.need(end + 1); err != nil {
				return false, 0, err
			}
			if r.buffer[end] == '\n' || end-start > maxHeadBytes || line == start && end-start > len("MESSAGE") {
				break
			}
		}
		text := r.buffer[line:end]
		isCommand := slices.Contains([]string{"MESSAGE", "RECEIPT", "ERROR"}, string(text))
		if len(text) == 0 || isCommand != (line == start) || end-start > maxHeadBytes {
			return false, start, nil
		}
		if bytes.Contains(text, r.secret) {
			return true, start, nil
		}
		line = end + 1
	}
}

// need reads until n bytes are buffered. The broker may have nothing more to say, so it is prompted.
func (r *reader) need(n int) error {
	for len(r.buffer) < n {
		if !r.prompted {
			r.prompted = true
			r.prompt()
		}
		if err := r.fill(); err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) fill() error {
	if cap(r.buffer)-len(r.buffer) < readSize/16 {
		r.buffer = append(make([]byte, 0, 2*len(r.buffer)+readSize), r.buffer...)
	}
	n, err := r.source.Read(r.buffer[len(r.buffer):min(cap(r.buffer), len(r.buffer)+16*readSize)])
	r.buffer = r.buffer[:len(r.buffer)+n]
	if n > 0 {
		return nil
	}
	return err
}
