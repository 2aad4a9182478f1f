package marshal

import (
	"bytes"
	"compress/zlib"
	"fmt"
	"io"

	"redeliver/broker"
)

// Plain returns a body inflated and, if it is text or bytes, in the plain encoding. A null text stays as it is.
func Plain(body broker.Body) (broker.Body, error) {
	if body.Encoding == broker.OpenWireCompressed && len(body.Data) > 0 && body.Kind != broker.BlobBody {
		var err error
		if body.Data, err = inflate(body); err != nil {
			return body, err
		}
	}
	switch {
	case body.Encoding == broker.PlainEncoding, body.Kind == broker.BytesBody, body.Kind == broker.NoBody:
		body.Encoding = broker.PlainEncoding
	case body.Kind == broker.TextBody && len(body.Data) > 0:
		in := Reader{Rest: body.Data}
		return broker.Body{Kind: broker.TextBody, Data: FromJava(in.Sized())}, in.Err
	default:
		body.Encoding = broker.OpenWireEncoding
	}
	return body, nil
}

func inflate(body broker.Body) ([]byte, error) {
	in := Reader{Rest: body.Data}
	if body.Kind == broker.BytesBody {
		// Its plain length comes first.
		in.Int()
	}
	inflater, err := zlib.NewReader(bytes.NewReader(in.Rest))
	var content []byte
	if err == nil {
		content, err = io.ReadAll(io.LimitReader(inflater, broker.MaxMessageBytes+1))
	}
	if err != nil {
		return nil, fmt.Errorf("its body cannot be inflated: %w", err)
	}
	if len(content) > broker.MaxMessageBytes {
		return nil, broker.ErrTooLarge
	}
	return content, nil
}
