package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"net/http"

	"byline/api"
	"byline/internal/accounts"
	"byline/internal/client"
)

// UserCommands manage the people who use the dashboard.
type UserCommands struct {
	User userCmd `cmd:"" group:"Administration" help:"Manage the dashboard's users, or get a link that signs you in."`
}

type userCmd struct {
	Add     userAddCmd     `cmd:"" help:"Add a user, and print their password."`
	List    userListCmd    `cmd:"" help:"List the users."`
	Set     userSetCmd     `cmd:"" help:"Change a user's role, customer or password."`
	SignOut userSignOutCmd `cmd:"" help:"End all of a user's sessions."`
	Remove  userRemoveCmd  `cmd:"" help:"Remove a user."`
	Link    userLinkCmd    `cmd:"" help:"Print a link that opens the dashboard as the operator, for 30 minutes."`
}

// UserRemote holds the argument and flags of a command that works on one user.
type UserRemote struct {
	Name string `arg:"" help:"The user's e-mail address, or another name."`
	Remote
}

// UserSettings holds the flags that add and set share.
type UserSettings struct {
	Role          accounts.Role `placeholder:"viewer|manager|admin" help:"A viewer (the default) reads a customer's reports. A manager also manages its keys and users. An admin sees and manages everything."`
	Customer      string        `placeholder:"NAME" help:"The customer whose sites the user sees. May be left out if there is only one."`
	PasswordStdin bool          `help:"Read the password from standard input, rather than make one up."`
	UserRemote
}

// send makes a call with the settings as its body. A password that it made up is all that it prints.
func (c *UserSettings) send(ctx context.Context, console *Console, makeUp bool, call func(accounts.Settings) client.Request) error {
	server, err := c.Connect()
	if err != nil {
		return err
	}
	var outcome struct {
		api.User
		Password string `json:"password,omitempty"`
	}
	settings := accounts.Settings{Role: c.Role, Customer: c.Customer}
	if c.PasswordStdin {
		lines := bufio.NewScanner(console.In)
		if !lines.Scan() || lines.Text() == "" {
			return errors.New("standard input has no password: write it on the first line")
		}
		settings.Password = lines.Text()
	} else if makeUp {
		settings.Password = accounts.NewPassword()
		outcome.Password = settings.Password
	}
	if err := server.Do(ctx, call(settings), &outcome); err != nil {
		return err
	}
	if outcome.Password != "" {
		return c.confirm(console, outcome, "%s", outcome.Password)
	}
	return c.confirm(console, outcome, "%s has the role %s, for %s.", outcome.Name, outcome.Role, cmp.Or(outcome.Customer, "all customers"))
}

type userAddCmd struct{ UserSettings }

func (c *userAddCmd) Run(ctx context.Context, console *Console) error {
	return c.send(ctx, console, true, func(settings accounts.Settings) client.Request {
		return client.Request{Method: http.MethodPost, Path: client.Path("users"), Body: api.NewUser{Name: c.Name, Settings: settings}}
	})
}

type userSetCmd struct {
	ResetPassword bool `help:"Make up a new password, and print it."`
	UserSettings
}

func (c *userSetCmd) Run(ctx context.Context, console *Console) error {
	return c.send(ctx, console, c.ResetPassword, func(settings accounts.Settings) client.Request {
		return client.Request{Method: http.MethodPatch, Path: client.Path("users", c.Name), Body: settings}
	})
}

type userListCmd struct{ Remote }

func (c *userListCmd) Run(ctx context.Context, console *Console) error {
	call := client.Request{Path: client.Path("users")}
	return printList(ctx, console, &c.Remote, call, []string{"NAME", "ROLE", "CUSTOMER", "CREATED"}, func(user api.User) []any {
		return []any{user.Name, user.Role, cmp.Or(user.Customer, "(all)"), user.Created}
	})
}

type userSignOutCmd struct{ UserRemote }

func (c *userSignOutCmd) Run(ctx context.Context, console *Console) error {
	return c.delete(ctx, console, client.Path("users", c.Name, "sessions"), "name", c.Name, "Signed %s out everywhere.")
}

type userRemoveCmd struct{ UserRemote }

func (c *userRemoveCmd) Run(ctx context.Context, console *Console) error {
	return c.delete(ctx, console, client.Path("users", c.Name), "name", c.Name, "Removed %s.")
}

type userLinkCmd struct{ Remote }

func (c *userLinkCmd) Run(ctx context.Context, console *Console) error {
	server, err := c.Connect()
	if err != nil {
		return err
	}
	link, err := server.SignInLink(ctx)
	if err != nil {
		return err
	}
	return c.confirm(console, map[string]string{"url": link}, "%s", link)
}
