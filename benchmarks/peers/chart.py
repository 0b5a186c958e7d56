"""Draws the medians as an SVG, one small bar chart for each measure."""

from collections.abc import Mapping

from benchmarks.peers.work import Measure

WIDTH, LABELS, BARS, ROW = 640, 110, 420, 22


def draw(medians: Mapping[Measure, Mapping[str, float]]) -> str:
    parts, y = [], 6
    for measure, values in medians.items():
        better = "more" if measure.unit.endswith("/s") else "less"
        y += ROW
        parts.append(
            f'<text x="12" y="{y}"><tspan font-weight="bold">{measure.title}</tspan>'
            f" ({better} is better)</text>"
        )
        for name, value in values.items():
            y += ROW
            length = max(1, round(BARS * value / max(values.values())))
            colour = "#1a5fd0" if name == "Farmsite" else "#9aa3af"
            parts += [
                f'<text x="12" y="{y}">{name}</text>',
                f'<rect x="{LABELS}" y="{y - 13}" width="{length}" height="16" fill="{colour}"/>',
                f'<text x="{LABELS + length + 6}" y="{y}">{value:,.4g} {measure.unit}</text>',
            ]
        y += 10
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{y + 6}"'
            ' font-family="sans-serif" font-size="13" fill="#1c2430">',
            '<rect width="100%" height="100%" fill="white"/>',
            *parts,
            "</svg>\n",
        ]
    )
