"""The chart of docs/speed.md."""

from pathlib import Path

from matplotlib.figure import Figure as Picture

from benchmarks.figures import Figure

_COLOURS = {"pgintent": "#1f6feb", "Pgpool-II": "#afb8c1"}


def draw(figures: list[Figure], path: Path) -> None:
    compared = [figure for figure in figures if set(_COLOURS) <= set(figure.ratios)]
    picture = Picture(figsize=(8, 4.6), layout="constrained")
    axes = picture.add_subplot()
    for offset, (name, colour) in zip((-0.2, 0.2), _COLOURS.items(), strict=True):
        places = [place + offset for place in range(len(compared))]
        bars = axes.barh(places, [figure.ratios[name] for figure in compared], 0.38, color=colour, label=name)
        axes.bar_label(bars, fmt="%.2f", padding=3, fontsize=8)
    axes.axvline(1, color="#57606a", linewidth=1, linestyle=":", zorder=0)
    axes.set_yticks(range(len(compared)), [figure.work.replace("`", "") for figure in compared])
    axes.invert_yaxis()
    axes.set_xlabel("Rate, as a multiple of PgBouncer's")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, loc="upper right")
    picture.savefig(path, dpi=110)
