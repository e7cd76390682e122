package model

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"graph/catalog/config"
	"graph/catalog/suggest"
)

// ErrNotConfigured means that a role has no model.
var ErrNotConfigured = errors.New("no model is configured")

const sampleConfig = `

  [providers.anthropic]
  type = "anthropic"                 # or "openai", or "openai_compat" with a base_url
  api_key = "${ANTHROPIC_API_KEY}"

  [models.default]
  provider = "anthropic"
  model = "claude-sonnet-5-5"`

// A Client reaches the models of a config. It sets up nothing until it is asked, and is safe for concurrent use.
type Client struct {
	Config *config.Config
}

// Check says why a role can't be asked, if it can't.
func (c *Client) Check(role string) error {
	choices, err := c.choices(role)
	if err == nil {
		_, err = c.target(choices[0])
	}
	return err
}

// choices are a role's model and then its fallbacks.
func (c *Client) choices(role string) ([]config.Fallback, error) {
	standard := []string{config.RoleDefault, config.RoleChat, config.RolePlanner, config.RoleSolver, config.RoleRepair, config.RoleJudge}
	table := role
	if _, own := c.Config.Models[role]; !own && slices.Contains(standard, role) {
		table = config.RoleDefault
	}
	chosen, ok := c.Config.Models[table]
	switch {
	case !ok && (table == config.RoleDefault || len(c.Config.Models) == 0):
		return nil, fmt.Errorf("%w for the role %s; add lines like these to ~/.config/graph/config.toml or ./.graph/config.toml:%s",
			ErrNotConfigured, role, sampleConfig)
	case !ok:
		known := slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(standard, maps.Keys(c.Config.Models)))))
		return nil, fmt.Errorf("unknown model role %q (the roles are %s)%s", role, strings.Join(known, ", "), suggest.Hint(role, known))
	case chosen.Provider == "" || chosen.Model == "":
		return nil, fmt.Errorf("[models.%s] needs both a provider and a model", table)
	}
	first := config.Fallback{Provider: chosen.Provider, Model: chosen.Model, Temperature: chosen.Temperature}
	return append([]config.Fallback{first}, chosen.Fallbacks...), nil
}

// A target is one model at one provider, ready to ask.
type target struct {
	config.Fallback
	endpoint config.Provider
	send     sender
}

func (t target) String() string { return t.Provider + "/" + t.Model }

func (c *Client) target(choice config.Fallback) (target, error) {
	endpoint, err := c.Config.Provider(choice.Provider)
	if err != nil {
		return target{}, err
	}
	endpoint.APIKey = strings.TrimSpace(endpoint.APIKey) // one that was read from a file ends in a newline
	t := target{Fallback: choice, endpoint: endpoint}
	var home, variable string
	switch endpoint.Type {
	case "anthropic":
		t.send, home, variable = sendAnthropic, "https://api.anthropic.com", "ANTHROPIC_API_KEY"
	case "openai":
		t.send, home, variable = sendOpenAI, "https://api.openai.com/v1", "OPENAI_API_KEY"
	case "openai_compat":
		t.send = sendOpenAI
	default:
		return t, fmt.Errorf("[providers.%s] has the type %q; graph speaks anthropic, openai and openai_compat", choice.Provider, endpoint.Type)
	}
	if home != "" && endpoint.BaseURL == "" && endpoint.APIKey == "" {
		return t, fmt.Errorf(`[providers.%s] has no key; add the line api_key = "${%s}"`, choice.Provider, variable)
	}
	t.endpoint.BaseURL = cmp.Or(endpoint.BaseURL, home)
	if address, err := url.Parse(t.endpoint.BaseURL); err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
		return t, fmt.Errorf(`[providers.%s] needs a base_url that starts with http:// or https://`, choice.Provider)
	}
	return t, nil
}
