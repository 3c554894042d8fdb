"""Move a fleet to a new stack while it works. The rules are the collection's, in plugin_utils/rollout."""
