package plugin

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/offstage-dev/offstage/wire"
)

func (a *app) deleteCommand() *cobra.Command {
	var issuer string
	cmd := &cobra.Command{
		Use:   "delete thread|resource ID",
		Short: "Erase a conversation, or all of one person's, with their runs and tasks",
		Example: `  kubectl offstage delete thread energy
  kubectl offstage delete resource ada@example.com
  kubectl offstage delete resource 1842 --issuer https://login.example.com`,
		Args: arguments(1, 2), ValidArgs: []string{"thread", "resource"},
		RunE: a.action(func(ctx context.Context, args []string) error { return a.erase(ctx, args, issuer) }),
	}
	cmd.Flags().StringVar(&issuer, "issuer", "", "The issuer whose end user the resource is")
	a.bindOutput(cmd)
	return cmd
}

func (a *app) erase(ctx context.Context, args []string, issuer string) (err error) {
	var erased wire.Erasure
	kind, id, _ := strings.Cut(strings.Join(args, "/"), "/")
	switch {
	case kind != "thread" && kind != "resource", id == "":
		return fmt.Errorf("%q: write thread ID or resource ID; kubectl delete is for runs and tasks", kind)
	case kind == "thread" && issuer != "":
		return errors.New("--issuer is for a resource; name an end user's thread as kubectl offstage threads lists it")
	case kind == "thread":
		erased, err = a.client.DeleteThread(ctx, id)
	case issuer != "":
		erased, err = a.client.DeleteEndUser(ctx, issuer, id)
	default:
		erased, err = a.client.DeleteResource(ctx, id)
	}
	if err != nil {
		return err
	} else if a.output != "" {
		return printJSON(erased)
	}
	fmt.Printf("%s %q erased (threads: %d, runs: %d, tasks: %d)\n", kind, id, erased.Threads, erased.Runs, erased.Tasks)
	if len(erased.Applied) == 0 {
		return nil
	}
	words := []string{"kubectl", "delete"}
	for _, object := range erased.Applied {
		words = append(words, strings.ToLower(object.Kind)+"/"+object.Name)
	}
	remark("Objects that were applied still hold their prompts. They will not run again. To delete them:\n  %s",
		shellJoin(append(words, a.flags.ForKubectl(a.gateway.Namespace)...)))
	return nil
}
