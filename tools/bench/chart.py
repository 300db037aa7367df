"""Draws the comparison with the peers as an SVG bar chart."""

from measure import Timing

LABEL_WIDTH, BAR_WIDTH, WIDTH, ROW_HEIGHT = 290, 420, 800, 20


def draw(results: dict[str, dict[str, Timing]], events: int) -> str:
    finished = [timing for timings in results.values() for timing in timings.values() if not timing.gave_up]
    fastest = min(timing.seconds for timing in finished)
    marks = [f'<text x="10" y="22" font-weight="bold">Millions of events a second, on {events:,} events</text>']
    y = 30
    for workload, timings in results.items():
        y += ROW_HEIGHT + 6
        marks.append(f'<text x="10" y="{y}" font-weight="bold">{workload}</text>')
        for name, timing in timings.items():
            y += ROW_HEIGHT
            width, colour = BAR_WIDTH * fastest / timing.seconds, "#2f7ed8" if name == "wmstream" else "#999"
            figure = f"{'under ' if timing.gave_up else ''}{events / timing.seconds / 1e6:.2f}"
            marks += [
                f'<text x="{LABEL_WIDTH - 8}" y="{y}" text-anchor="end">{name}</text>',
                f'<rect x="{LABEL_WIDTH}" y="{y - 12}" width="{width:.1f}" height="15" fill="{colour}"/>',
                f'<text x="{LABEL_WIDTH + width + 6:.1f}" y="{y}">{figure}</text>',
            ]
    size = f'width="{WIDTH}" height="{y + 14}"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">'
    return "\n".join([head, f'<rect {size} fill="white"/>', *marks, "</svg>\n"])
