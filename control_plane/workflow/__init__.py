"""Works with GitHub workflows: generates and checks them, and runs their chain and gate steps."""
