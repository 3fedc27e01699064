package plugin

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"
)

func (a *app) adoptCommand() *cobra.Command {
	var uid string
	cmd := &cobra.Command{
		Use:     "adopt",
		Short:   "Give a namespace the conversations of an earlier one with its name",
		Example: `  kubectl offstage adopt --namespace shop`,
		Args:    arguments(0, 0), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: a.action(func(ctx context.Context, _ []string) error { return a.adopt(ctx, uid) }),
	}
	cmd.Flags().StringVar(&uid, "uid", "", "The UID that the earlier namespace had. Default: the latest")
	a.bindOutput(cmd)
	return cmd
}

func (a *app) adopt(ctx context.Context, uid string) error {
	adoption, err := a.client.AdoptThreads(ctx, uid)
	if err != nil {
		return err
	} else if a.output != "" {
		return printJSON(adoption)
	}
	fmt.Printf("adopted from the namespace with UID %s (threads: %d)\n", adoption.UID, adoption.Threads)
	if len(adoption.Skipped) > 0 {
		remark("These stay aside, since their ids are in use: %q. Delete those threads, and adopt again.", adoption.Skipped)
	}
	for _, other := range adoption.OtherUIDs {
		remark("Another namespace with this name left threads too: %s", a.hint(a.gateway.Namespace, "adopt", "--uid", other))
	}
	return nil
}
