"""A worker's part in a task, played in the test's own process."""

from clusters.work import questions, turns


def answer(task_id):
    """At once, whoever's turn it is. Does nothing if a worker has the task or had it."""
    if turns.claim(task_id):
        questions.run_claimed(task_id)
