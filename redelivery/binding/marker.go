package binding

import "context"

const markerText = "This message tells redeliver that a schedule of retries belongs to this broker. Leave it here."

func (b Binder) markerQueue(token string) string { return b.Layout.HoldOf("redeliver-marker." + token) }

func (b Binder) sendMarker(ctx context.Context, token string) error {
	return sendNotes(ctx, b.Broker, b.markerQueue(token), markerText)
}

// findMarker asks the running sidecars for a marker if none is there. It may have been purged, or lie on a node of a
// cluster that forwards only new messages.
func (b Binder) findMarker(ctx context.Context, token string) (bool, error) {
	markers, err := openNotes(ctx, b.Broker, b.markerQueue(token))
	if err != nil {
		return false, err
	}
	defer markers.close()
	err = markers.take(ctx, markerWait)
	if err == nil && len(markers.taken) == 0 {
		if err := b.Schedule.AskSidecars(ctx, token); err != nil {
			return false, err
		}
		err = markers.take(ctx, answerWait)
	}
	if len(markers.taken) == 0 {
		return false, err
	}
	// If this fails, the old markers stay.
	_ = markers.replace(ctx, markerText)
	return true, nil
}

// renewMarker leaves one new marker, whether or not there was any.
func (b Binder) renewMarker(ctx context.Context, token string) error {
	markers, err := openNotes(ctx, b.Broker, b.markerQueue(token))
	if err != nil {
		return err
	}
	defer markers.close()
	if err := markers.take(ctx, markerWait); err != nil {
		return err
	}
	return markers.replace(ctx, markerText)
}
