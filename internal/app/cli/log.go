package cli

import (
	"context"
	"log/slog"

	"github.com/spf13/cobra"
)

// AddLogFlags adds the flags that shape the log, and returns a function that makes the logger once they are parsed.
func AddLogFlags(cmd *cobra.Command) func() *slog.Logger {
	format := addChoice(cmd, "log-format", "", "the log format", "text", "json")
	level := addChoice(cmd, "log-level", "", "the lowest level to log; debug logs each binding",
		"info", "debug", "warn", "error")
	return func() *slog.Logger {
		var least slog.Level
		cobra.CheckErr(least.UnmarshalText([]byte(level.value)))
		options := &slog.HandlerOptions{Level: least}
		if format.value == "json" {
			return slog.New(slog.NewJSONHandler(cmd.ErrOrStderr(), options))
		}
		return slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), options))
	}
}

// untilStop drops what is logged once stop has ended. It is for Kubernetes's libraries, which log each call that a stop
// cuts short as an error.
type untilStop struct {
	slog.Handler
	stop context.Context
}

func (h untilStop) Handle(ctx context.Context, record slog.Record) error {
	select {
	case <-h.stop.Done():
		return nil
	default:
		return h.Handler.Handle(ctx, record)
	}
}

func (h untilStop) WithAttrs(attrs []slog.Attr) slog.Handler {
	return untilStop{h.Handler.WithAttrs(attrs), h.stop}
}

func (h untilStop) WithGroup(name string) slog.Handler {
	return untilStop{h.Handler.WithGroup(name), h.stop}
}
