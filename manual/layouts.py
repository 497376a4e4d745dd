"""Draw docs/layouts.png: the layouts of a table, with each cell's role."""

from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.patches import Patch, Rectangle

PICTURE = Path(__file__).parents[1] / "docs/layouts.png"
ROLES = {
    "s": ("sample IDs", "#bcdcf0"),
    "f": ("feature names", "#bfe6d2"),
    "v": ("values", "#ffffff"),
    "m": ("metadata", "#fbdcb4"),
    "x": ("left out", "#dddddd"),
}
# Each layout's cells, and under them each cell's role. The tests read every one.
LAYOUTS = {
    "Samples in rows": (
        "sample,Blautia,Dorea,Prevotella / S1,12,0,40 / S2,7,3,55 / S3,30,9,0",
        "xfff svvv svvv svvv",
    ),
    "Samples in columns": (
        "taxon,S1,S2,S3 / Blautia,12,7,30 / Dorea,0,3,9 / Prevotella,40,55,0",
        "xsss fvvv fvvv fvvv",
    ),
    "The metadata beside the features": (
        "sample,diagnosis,Blautia,Dorea / S1,case,12,0 / S2,control,7,3 / S3,case,30,9",
        "xmff smvv smvv smvv",
    ),
    "The metadata above the samples": (
        "name,S1,S2,S3 / diagnosis,case,control,case / alanine,1.2,0.7,3.1 / "
        "glycine,4.4,5.5,2.9",
        "xsss mmmm fvvv fvvv",
    ),
    "Annotations beside the samples": (
        "compound,m/z,RT,S1,S2,S3 / alanine,90.05,1.8,120,70,310 / "
        "glycine,76.04,1.6,440,550,290 / serine,106.05,1.7,80,95,60",
        "xxxsss fxxvvv fxxvvv fxxvvv",
    ),
    "A long table": (
        "sample,feature,value / S1,alanine,1.2 / S1,glycine,4.4 / S1,serine,0.8 / "
        "S2,alanine,0.7 / S2,glycine,5.5 / S2,serine,0.9 / S3,alanine,3.1 / "
        "S3,glycine,2.9 / S3,serine,0.6",
        "xxx" + " sfv" * 9,
    ),
}


def main() -> None:
    figure = Figure((9.6, 4.4), dpi=110, layout="constrained")
    panels = figure.subplots(2, 3, height_ratios=[4, 10]).ravel()
    for axes, (title, (text, roles)) in zip(panels, LAYOUTS.items(), strict=True):
        rows = [row.split(",") for row in text.split(" / ")]
        edges = [0]
        for column in zip(*rows, strict=True):
            edges.append(edges[-1] + 2 + max(map(len, column)))
        for i, (row, letters) in enumerate(zip(rows, roles.split(), strict=True)):
            for j, (cell, role) in enumerate(zip(row, letters, strict=True)):
                width = edges[j + 1] - edges[j]
                box = Rectangle((edges[j], i), width, 1, ec="#999999", lw=0.6)
                box.set_facecolor(ROLES[role][1])
                axes.add_patch(box)
                axes.text(edges[j] + 0.7, i + 0.55, cell, va="center", size=8.5)
        depth = 4.1 if axes in panels[:3] else 10.2
        axes.set(xlim=(-0.2, 39), ylim=(depth, -0.1))
        axes.set_title(title, loc="left", size=10)
        axes.set_axis_off()
    keys = [
        Patch(fc=colour, ec="#999999", label=name) for name, colour in ROLES.values()
    ]
    figure.legend(handles=keys, loc="outside lower center", ncols=5, frameon=False)
    figure.savefig(PICTURE)


if __name__ == "__main__":
    main()
