"""A pod for each sandbox. Only `discovery` imports this, and only when the settings name a cluster."""
