"""Lets a run stay idle when its twin, another run of the same pull request, does the same work.

Two runs do the same work if they have one commit and one plan, and their workflow reads the same values from the event
(`event_reads`, `event_use`). `other_runs` asks GitHub about the candidates.
The setup step enters at `decision`, and the gate of an idle run at `verdict`.
"""
