"""A reporter that remembers."""

from contextlib import contextmanager

from droidbench.progress import Reporter, Task


class Bar(Task):
    def __init__(self, total):
        self.done, self.total = 0, total

    def advance(self, amount=1):
        self.done += amount

    def update(self, *, status=None, total=None):
        self.total = total or self.total


class Listener(Reporter):
    def __init__(self, *, yes=False):
        super().__init__(yes=yes)
        self.said, self.questions, self.bars = "", [], {}

    def say(self, text):
        self.said += f"{text}\n"

    def confirm(self, question):
        self.questions.append(question)
        return self.yes

    @contextmanager
    def task(self, label, total=None, *, in_bytes=False):
        self.bars[label] = Bar(total)
        yield self.bars[label]
