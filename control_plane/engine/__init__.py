"""The pure planner: rules and facts in, a plan out. No file, network, clock or random source."""
