"""Pure questions about plans and packs: chain, gate, explain, diff, replay and lint."""
