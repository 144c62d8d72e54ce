"""The first and last rows and columns of a table, as text and as HTML."""

from floatmill._native import Table

# A larger table shows half as many at each end.
MOST_ROWS = 10
MOST_COLUMNS = 12
GAP = "..."


def ends(count: int, most: int) -> list[range]:
    """One range of everything, or the two that have a gap between them."""
    return [range(count)] if count <= most else [range(most // 2), range(count - most // 2, count)]


def shown_columns(table: Table) -> list[tuple[list[str], bool]]:
    """Each column's name followed by its cells, and whether it holds numbers."""
    headings = table.columns()
    columns: list[tuple[list[str], bool]] = []
    for indexes in ends(len(headings), MOST_COLUMNS):
        if indexes.start > 0:
            columns.append(([GAP] * len(columns[0][0]), False))
        for index in indexes:
            name, kind = headings[index]
            cells = [name if name.isprintable() else repr(name)]
            for rows in ends(len(table), MOST_ROWS):
                if rows.start > 0:
                    cells.append(GAP)
                values = table.cells(index, rows.start, rows.stop)
                cells += [value if isinstance(value, str) else f"{value:.6g}" for value in values]
            columns.append((cells, kind == "number"))
    return columns


def size(table: Table) -> str:
    counts = ((len(table), "row"), (len(table.columns()), "column"))
    return ", ".join(f"{count} {word}{'' if count == 1 else 's'}" for count, word in counts)


def as_text(table: Table) -> str:
    aligned = []
    for cells, is_number in shown_columns(table):
        width = max(map(len, cells))
        aligned.append([cell.rjust(width) if is_number else cell.ljust(width) for cell in cells])
    lines = ["  ".join(row).rstrip() for row in zip(*aligned, strict=True)]
    return "\n".join([*lines, f"[{size(table)}]"])


def as_html(table: Table) -> str:
    from html import escape

    def line(tag: str, row: tuple[str, ...]) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in row) + "</tr>"

    rows = list(zip(*(cells for cells, _ in shown_columns(table)), strict=True))
    head = "".join(line("th", row) for row in rows[:1])
    body = "".join(line("td", row) for row in rows[1:])
    return f"<table><thead>{head}</thead><tbody>{body}</tbody></table><p>{size(table)}</p>"
