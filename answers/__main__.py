"""Recompute lab_answers.md, and redraw each chart whose content has changed."""

from answers import PAGE, render_answers

text, charts = render_answers()
PAGE.write_text(text, encoding="utf-8", newline="\n")
print(f"wrote {PAGE.name}")
for chart in charts:
    if not chart.is_current():
        chart.save()
        print(f"wrote {chart.name}.png")
