"""Results as Python gets them: with their figures, as pandas tables, drawn, and in a notebook."""

from collections.abc import Iterable
from dataclasses import fields
from html import escape
from typing import TYPE_CHECKING, Any

from instbench.api import AnyPath
from instbench.api.opening import Names, listed, writable
from instbench.data.columns import attribute_columns, beside, place_columns
from instbench.evaluation.scored import Scored
from instbench.report import results as report

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Evaluation(Scored):
    """One recipe's held-out answers on one split, and every figure that follows from them."""

    def text(self) -> str:
        return report.brief(self)

    def detailed_text(self, mistakes: int = 20, by: Names = ()) -> str:
        return report.detailed(self, mistakes, listed(by))

    def to_pandas(self) -> Any:
        """A row for each tested clip: its label, prediction, loss, fold, group and attributes."""
        import pandas as pd

        clips = self.clips
        answers = [self.answer(row) for row in self.rows]
        columns = place_columns(clips) | {
            "label": [answer["label"] for answer in answers],
            "prediction": [answer["prediction"] for answer in answers],
            "loss": self.losses.tolist(),
            "split": [self.protocol.title] * len(clips),
            "fold": self.protocol.fold_names,
            "group": [clip.group for clip in clips],
            **report.score_columns(self),
        }
        attributes = attribute_columns(clips, self.dataset.manifest.attributes)
        return pd.DataFrame(beside(columns, attributes, "attribute_"), index=self.rows)

    def plot(self, title: str | None = None, order: Names = (), shares: bool = False) -> "Figure":
        """The confusion matrix or, for many labels, each class's figures.

        The classes in `order` come first. `shares` writes each cell as a share of its true class.
        """
        from instbench.report.figures import result_figure

        return result_figure(self, report.Look(title, listed(order), shares))

    def save(
        self, path: AnyPath, title: str | None = None, order: Names = (), shares: bool = False
    ) -> None:
        """That figure as .png, .svg or .pdf, its table as .tex, or the predictions as .csv."""
        report.save(self, writable(self.dataset, path), report.Look(title, listed(order), shares))

    def _repr_html_(self) -> str:
        lines = "<br>".join(map(escape, report.headline(self).splitlines()))
        return f"<p>{lines}</p>{report.main_table(self).html()}"


def evaluation(scored: Scored) -> Evaluation:
    return Evaluation(*(getattr(scored, field.name) for field in fields(Scored)))


class Evaluations(list[Evaluation]):
    """A result for each split. A list of one answers for that result itself."""

    def __init__(self, results: Iterable[Scored] = ()) -> None:
        super().__init__(map(evaluation, results))

    def __getattr__(self, name: str) -> Any:
        if len(self) == 1 and not name.startswith("_"):
            return getattr(self[0], name)
        raise AttributeError(f"These are {len(self)} results. Pick one, as in results[0].{name}")

    def to_pandas(self) -> Any:
        import pandas as pd

        return pd.concat([each.to_pandas().assign(recipe=each.result.recipe) for each in self])

    def plot(self, *look: Any, **named: Any) -> "Figure":
        """The first result's."""
        return self[0].plot(*look, **named)

    def _repr_html_(self) -> str:
        return self[0]._repr_html_() if len(self) == 1 else report.summary_table(self).html()
