"""Views of plans, for people and for a workflow's steps. They decide nothing themselves."""
