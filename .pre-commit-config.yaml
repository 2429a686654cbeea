# Set it up with `make lint && .venv/bin/pre-commit install`. The hooks use the project's own tools, so they agree with CI.
repos:
  - repo: local
    hooks:
      - { id: ruff, name: ruff, language: system, types: [python], entry: .venv/bin/ruff check --fix }
      - { id: ruff-format, name: ruff format, language: system, types: [python], entry: .venv/bin/ruff format }
      - { id: mypy, name: mypy, language: system, types: [python], pass_filenames: false, entry: .venv/bin/mypy }
      - { id: layers, name: layers, language: system, types: [python], pass_filenames: false, entry: .venv/bin/lint-imports }
