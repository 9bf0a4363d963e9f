"""Turns results into words, figures, files and one offline page.

A report is a list of sections. `section` defines what a section is, `sections/` holds ours,
`blocks` is what they may put on a page, and `page` fills the template with that. The commands
`eddies`, `heatwaves` and `eof` have their pages in `eddies`, `heatwaves` and `modes`.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, ["figures"])  # for `offing.figures`
