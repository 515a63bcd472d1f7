package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"stockman.dev/stockman/internal/client"
	"stockman.dev/stockman/internal/protocol"
	"stockman.dev/stockman/internal/signin/login"
	"stockman.dev/stockman/internal/textfile"
)

func (a *app) token() *cobra.Command {
	return group("token", "Make, list and revoke tokens", a.tokenCreate(), a.tokenList(), a.tokenRevoke())
}

func (a *app) tokenCreate() *cobra.Command {
	cmd := &cobra.Command{
		Use: "create", Short: "Print a new token, for yourself or for a robot", Args: arguments(0, 0),
		Long: `Print a new token, which cannot be shown again.

One of your own has no more groups or life than the credential that makes it,
and ends when that is revoked. An administrator can make one for a robot, whose
name and groups begin with "robot:".`,
		Example: "  stockman token create --lifetime 1h --description backup > token\n  stockman token create --robot ci --lifetime 2160h > token",
	}
	var request protocol.TokenRequest
	cmd.Flags().DurationVar(&request.Life, "lifetime", 0, "how long it lasts (default: 720h, or as long as your own credential)")
	cmd.Flags().StringVar(&request.Robot, "robot", "", "make it for the robot of this `name`")
	cmd.Flags().StringVar(&request.Description, "description", "", "what it is for")
	cmd.Flags().StringArrayVar(&request.Groups, "group", nil, "give it only this `group`, which may be repeated; --group= gives it none")
	cmd.RunE = a.connected(func(ctx context.Context, c *client.Client, _ []string) error {
		request.Groups = slices.DeleteFunc(request.Groups, func(group string) bool { return group == "" })
		if cmd.Flags().Changed("lifetime") && request.Life == 0 {
			request.Life = -1 // to be refused, and not taken for the default
		}
		made, err := c.CreateToken(ctx, request)
		if err != nil {
			return err
		}
		if _, err := fmt.Fprintln(a.out, made.Token); err != nil {
			return err
		}
		fmt.Fprintf(a.err, "Made %s for %s, until %s. It cannot be shown again.\n", protocol.TokenName(made.Token), made.User, moment(made.Expires))
		return nil
	})
	return cmd
}

// readToken reads the argument of a --token-file.
func (a *app) readToken(path string) (_ string, err error) {
	var text []byte
	if path == "-" {
		text, err = textfile.ReadFrom(a.in)
	} else {
		text, err = textfile.Read(path)
	}
	if err != nil {
		return "", fmt.Errorf("--token-file: %w; give a file that holds the token, or - for standard input", err)
	} else if err := login.CheckToken(string(text)); err != nil {
		return "", fmt.Errorf("--token-file: %w", err)
	}
	return string(text), nil
}

func moment(t time.Time) string { return t.UTC().Format(time.RFC3339) }

func (a *app) tokenList() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List your logins and tokens", Args: arguments(0, 0), Example: "  stockman token list\n  stockman token list --all-users"}
	all := cmd.Flags().Bool("all-users", false, "list everybody's, robots' too")
	cmd.RunE = a.connected(func(ctx context.Context, c *client.Client, _ []string) error {
		tokens, err := c.Tokens(ctx, *all)
		if err != nil {
			return err
		}
		if len(tokens) == 0 {
			none := "You have no logins or tokens. --all-users lists everybody's, robots' too."
			if *all {
				none = "There are no tokens."
			}
			fmt.Fprintln(a.err, none)
			return nil
		}
		table := columns(a.out)
		fmt.Fprintln(table, "NAME\tUSER\tEXPIRES\tDESCRIPTION")
		for _, token := range tokens {
			about := token.Spec.Description
			if until := token.Spec.RenewalEndTime; until != nil {
				about = "renewable until " + moment(until.Time)
			}
			fmt.Fprintln(table, strings.Join([]string{token.Name, login.Plain(token.Spec.User), moment(token.Spec.ExpirationTime.Time), login.Plain(about)}, "\t"))
		}
		return table.Flush()
	})
	return cmd
}

func (a *app) tokenRevoke() *cobra.Command {
	return &cobra.Command{
		Use: "revoke NAME", Short: "End a login or a token at once, with the tokens that it made", Args: arguments(1, 1),
		Example: "  stockman token revoke token-k7mq2xw4ab",
		RunE: a.connected(func(ctx context.Context, c *client.Client, args []string) error {
			if err := c.RevokeToken(ctx, args[0]); err != nil {
				return err
			}
			fmt.Fprintf(a.out, "%s revoked\n", args[0])
			return nil
		}),
	}
}
