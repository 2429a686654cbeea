"""Reads a workspace of npm, pnpm or Yarn."""
