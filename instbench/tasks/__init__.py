"""What is asked of a model. Each module is one task, by its name, and defines `TASK`."""

from instbench.discovery import member
from instbench.tasks.base import Answers, ClassFigures, Figures, Prediction, Task

__all__ = ["Answers", "ClassFigures", "Figures", "Prediction", "Task", "task_named"]


def task_named(name: str) -> Task:
    return member(__name__, name, "task").TASK
